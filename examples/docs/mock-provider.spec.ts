import { createAnthropic } from '@ai-sdk/anthropic';
import { generateText } from 'ai';
import { MockProvider } from 'nestjs-agui/testing';

test('a script cuts an answer short', async () => {
  const provider = await MockProvider.start(({ text }) =>
    text === 'Write a novel' ? { text: 'Chapter one', finish: 'length' } : 'Hello.',
  );
  const model = createAnthropic({ baseURL: provider.url, apiKey: 'unused' })('claude-sonnet-4-5');

  const { finishReason } = await generateText({ model, prompt: 'Write a novel' });
  expect(finishReason).toBe('length');
  expect(provider.requests).toMatchObject([{ format: 'anthropic', text: 'Write a novel' }]);
  await provider.close();
});
