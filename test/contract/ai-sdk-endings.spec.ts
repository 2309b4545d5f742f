import { createOpenAI } from '@ai-sdk/openai';
import { EventType } from '@ag-ui/core';
import { tool, ToolLoopAgent } from 'ai';
import { AiSdkAdapter } from 'nestjs-agui/ai-sdk';
import { z } from 'zod';
import { workbench } from './fixtures/workbench.js';

const bench = workbench(AiSdkAdapter);
const openai = () => createOpenAI({ baseURL: bench.provider.url, apiKey: 'none' });

test.each([
  ['length', 'output_truncated'],
  ['content_filter', 'content_filtered'],
] as const)('a reply that ends on %s fails as %s, and keeps its text and usage', async (finish, code) => {
  bench.replies({ text: 'Once upon', finish, usage: { input: 7, output: 2 } });
  const chat = bench.chat(new ToolLoopAgent({ model: openai().chat('mock') }));
  const usage = [{ provider: 'openai', inputTokens: 7, outputTokens: 2, totalTokens: 9 }];
  expect((await chat.say('Tell a story')).events.at(-1)).toMatchObject({ type: EventType.RUN_ERROR, code, usage });
  expect((await chat.stored()).messages.at(-1)?.content).toBe('Once upon');
});

test('a stream that ends without its last event fails as stream_cut', async () => {
  bench.replies({ text: 'Once upon', end: 'eof' });
  const run = await bench.chat(new ToolLoopAgent({ model: openai()('mock') })).say('Tell a story');
  expect([run.text, run.events.at(-1)]).toMatchObject(['Once upon', { code: 'stream_cut' }]);
});

test("a date in a tool's output does not break later turns", async () => {
  const today = tool({ inputSchema: z.object({}), execute: () => ({ at: new Date(0) }) });
  bench.replies({ calls: [{ name: 'today' }] }, 'New Year.', 'Welcome.');
  const chat = bench.chat(new ToolLoopAgent({ model: openai().chat('mock'), tools: { today } }));
  await chat.say('What day is it?');
  expect((await chat.say('Thanks')).text).toBe('Welcome.');
  expect(JSON.stringify(bench.lastRequest.messages)).toContain('1970-01-01T');
});
