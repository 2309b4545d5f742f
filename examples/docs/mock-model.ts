import { MockProvider } from 'nestjs-agui/testing';

export const model = await MockProvider.start(({ text, results }) => {
  if (results.length) return `The tool said: ${results[0].text}`;
  const orderId = /\d+/.exec(text)?.[0];
  if (!orderId) return 'Which order do you mean?';
  return { calls: [{ name: /refund/i.test(text) ? 'refund' : 'findOrder', args: { orderId } }] };
});
process.stdout.write(`OPENAI_BASE_URL=${model.url}\n`);
