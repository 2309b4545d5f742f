import { createAnthropic } from '@ai-sdk/anthropic';
import { createOpenAI, openai } from '@ai-sdk/openai';
import { hasToolCall, isStepCount, Output, ToolLoopAgent } from 'ai';
import { AiSdkAdapter } from 'nestjs-agui/ai-sdk';
import { aiSdkSettings } from '../support/models.js';
import { toolsOf } from './fixtures/ai-sdk.js';
import { useWorkbench } from './fixtures/tool-loop.js';
import { answers, rewriting, toolLoopOutputCases } from './tool-loop-output.js';

const bench = useWorkbench(AiSdkAdapter);

toolLoopOutputCases(bench, {
  agent: async (format, tools, subagents) =>
    new ToolLoopAgent({ ...(await aiSdkSettings(format, bench.provider)), tools: toolsOf(tools, subagents) }),
  delegate: (name) => ({ name, args: { task: 'Do it' } }),
  twoSteps: { stopWhen: isStepCount(2) },
  typed: (schema) => ({ output: Output.object({ schema }) }),
  stopAt: (tool) => ({ stopWhen: [isStepCount(1), hasToolCall(tool)] }),
});

test('the text of an attempt that the SDK repeats is withdrawn', async () => {
  bench.replies({ text: 'Half an', end: 'overloaded' }, 'A whole answer.');
  const fetchWithoutWait: typeof fetch = async (...request) =>
    new Response((await fetch(...request)).body, { headers: { 'retry-after-ms': '20' } });
  const model = createAnthropic({ baseURL: bench.url, apiKey: 'none', fetch: fetchWithoutWait })('claude-sonnet-4-5');
  const chat = bench.chat(new ToolLoopAgent({ model }), { streamRetries: 1 });
  await chat.say('Answer');
  for (const { messages } of [chat.client, await chat.stored()]) expect(answers(messages)).toEqual(['A whole answer.']);
});

test("Claude's summary of a compacted history is not shown, and goes back to Claude", async () => {
  const block = (type: string, rest: object) => `data: ${JSON.stringify({ type, index: 9, ...rest })}\n\n`;
  const compaction =
    block('content_block_start', { content_block: { type: 'compaction', content: null } }) +
    block('content_block_delta', { delta: { type: 'compaction_delta', content: 'The story so far' } }) +
    block('content_block_stop', {});
  const fetch = rewriting((body) => body.replace('event: content_block_start', `${compaction}$&`));
  const model = createAnthropic({ baseURL: bench.url, apiKey: 'none', fetch })('claude-sonnet-4-5');
  bench.replies('Hello.', 'Bye.');
  const chat = bench.chat(new ToolLoopAgent({ model }));
  expect((await chat.say('Hi')).text).toBe('Hello.');
  await chat.say('Thanks');
  expect(JSON.stringify(bench.lastRequest.body)).toContain('The story so far');
});

test('two messages of one response stay apart', async () => {
  const message = /event: response.output_item.added[^]*(?=event: response.completed)/;
  const fetch = rewriting((body) => body.replace(message, (one) => one + one.replaceAll('"msg_', '"msg_2')));
  bench.replies('Got it');
  const chat = bench.chat(
    new ToolLoopAgent({ model: createOpenAI({ baseURL: bench.url, apiKey: 'none', fetch })('gpt-5') }),
  );
  await chat.say('Hi');
  expect(answers((await chat.stored()).messages)).toEqual(['Got it', 'Got it']);
});

test("a hosted search has its query as the call's arguments", async () => {
  bench.replies({ hosted: [{ kind: 'search', input: 'tides' }], text: 'At noon.' });
  const settings = await aiSdkSettings('openai-responses', bench.provider);
  const run = await bench
    .chat(new ToolLoopAgent({ ...settings, tools: { web: openai.tools.webSearch() } }))
    .say('When?');
  expect(JSON.parse(run.call('web').deltas.join(''))).toMatchObject({ query: 'tides' });
});
