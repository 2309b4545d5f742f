import { ToolLoopAgent } from 'ai';
import { AiSdkAdapter } from 'nestjs-agui/ai-sdk';
import { png } from '../../libs/testing/src/contract/case.js';
import { aiSdkSettings } from '../support/models.js';
import { workbench } from './fixtures/workbench.js';

const bench = workbench(AiSdkAdapter);
const chat = async (format: 'anthropic' | 'gemini' = 'anthropic') =>
  bench.chat(new ToolLoopAgent(await aiSdkSettings(format, bench.provider)));

test.each(['anthropic', 'gemini'] as const)('no passing failure of %s hides an attachment', async (format) => {
  const thread = await chat(format);
  const image = [{ type: 'image', source: { type: 'data', mimeType: 'image/png', value: png } } as const];
  for (const kind of ['rate_limit', 'overloaded', 'quota', 'bad_key'] as const) {
    bench.provider.script = () => ({ error: { kind } });
    await thread.say(image);
  }
  bench.replies('Four images.');
  (await thread.say('And now?')).finished();
  expect(bench.lastRequest.messages.flatMap((each) => (each.role === 'user' ? each.attachments : []))).toHaveLength(4);
});

const binary = { type: 'data', mimeType: 'text/csv', value: 'AAEC' } as const;

test.each([
  [' \n', /messages\[0\].content: a user message needs text or an attachment/],
  [[{ type: 'text' as const, text: '' }], /needs text or an attachment/],
  [
    [{ type: 'document' as const, source: binary, metadata: { filename: 'a.csv' } }],
    /a.csv, text\/csv.*cannot be read/,
  ],
])('%j gets a 400, and is ignored when the client sends it again', async (content, message) => {
  const thread = await chat();
  const post = (...contents: unknown[]) =>
    fetch(`${bench.app.url}/bench`, {
      method: 'POST',
      headers: { ...thread.client.headers, 'content-type': 'application/json' },
      body: JSON.stringify({
        threadId: thread.client.threadId,
        runId: `r${contents.length}`,
        messages: contents.map((each, index) => ({ id: `m${index}`, role: 'user', content: each })),
      }),
    });
  const refused = await post(content);
  expect([refused.status, await refused.text()]).toEqual([400, expect.stringMatching(message)]);
  bench.replies('Hello.');
  expect(await (await post(content, 'Hi')).text()).toContain('RUN_FINISHED');
  expect(bench.lastRequest.messages).toMatchObject([{ text: 'Hi' }]);
});
