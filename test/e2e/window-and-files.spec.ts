import { Injectable } from '@nestjs/common';
import { ToolLoopAgent } from 'ai';
import { AguiAgent, AguiRunError, AguiTool, type AguiAgentOptions } from 'nestjs-agui';
import { AiSdkAdapter } from 'nestjs-agui/ai-sdk';
import { MockProvider } from 'nestjs-agui/testing';
import { document, file, text } from '../blobs/support.js';
import { modelSettings } from '../contract/fixtures/ai-sdk.js';
import { startApp, userMessage, type TestApp } from '../support/app.js';
import { approve } from '../support/bank.js';
import { conversation, interruptsOf } from '../support/conversation.js';
import { contents, gate, scriptedAgent } from '../support/scripted-agent.js';
import { textOf } from '../support/sse.js';

let provider: MockProvider;
let app: TestApp;
let summarised: string[];
let beforeSummary: (first: string) => unknown;

@Injectable()
class Archive {
  @AguiTool({ description: 'Read the archive', needsApproval: true })
  dump() {
    return 'row '.repeat(3000);
  }
}

function modelAgent(options: Omit<AguiAgentOptions, 'adapter' | 'options'>) {
  @AguiAgent({ ...options, adapter: AiSdkAdapter })
  class ModelAgent {
    create({ forwardedProps }) {
      return new ToolLoopAgent({ instructions: forwardedProps?.rules ?? options.name, ...modelSettings(provider.url) });
    }
  }
  return ModelAgent;
}

async function summarise({ messages, summary = '' }) {
  await beforeSummary(messages[0].content);
  summarised.push(...contents(messages));
  return summary + messages[0].content[0];
}
const capabilities = { multimodal: { input: { pdf: true } } };
const plain = scriptedAgent({ name: 'plain', capabilities });
const summing = scriptedAgent({ name: 'summing', history: { maxTurns: 2, summarise } });
const hasty = scriptedAgent({ name: 'hasty', history: { maxTokens: 300, summarise, summaryMs: 200 } });

beforeAll(async () => {
  provider = await MockProvider.start(({ text, results }) =>
    text === 'dump' && !results.length ? { calls: [{ name: 'dump', args: {} }] } : 'ok',
  );
  const providers = [
    plain.provider,
    summing.provider,
    hasty.provider,
    modelAgent({ name: 'model', tools: [Archive] }),
    modelAgent({ name: 'budgeted', history: { maxTokens: 8000 } }),
    modelAgent({ name: 'scribed', history: { maxTurns: 2, summarise: 'scribe' } }),
    modelAgent({ name: 'scribe' }),
  ];
  const options = { limits: { cacheBytes: 1 }, attachments: { historyBytes: 200_000 }, timing: { leaseMs: 120_000 } };
  app = await startApp({ providers, options });
});
afterAll(() => Promise.all([app.close(), provider.close()]));
beforeEach(() => {
  plain.reset();
  summing.reset();
  hasty.reset();
  summarised = [];
  beforeSummary = () => undefined;
  provider.requests.length = 0;
  provider.contextWindow = undefined;
});

const chatWith = (agent: string) => conversation(app, 'alice', agent);
const lastPrompt = () => JSON.stringify(provider.requests.at(-1)!.messages);
const csv = (rows: string) => ({
  type: 'document',
  source: { type: 'data', mimeType: 'text/csv', value: Buffer.from(rows).toString('base64') },
  metadata: { filename: 'sales.csv' },
});

test('a text file counts against the budget as its text', async () => {
  const chat = chatWith('budgeted');
  await chat.say([text('Read this.'), csv('1,2\n'.repeat(25_000))]);
  expect(provider.requests.at(-1)!.tokens).toBeGreaterThan(8000);
  await chat.say('Thanks.');
  expect(provider.requests.at(-1)!.tokens).toBeLessThan(8000);
});

test('a file that was too long for the model takes no room from the files that it gets', async () => {
  const chat = chatWith('plain');
  const contract = file(60_000);
  await chat.say([document(contract)]);
  plain.script = () => Promise.reject(new AguiRunError('context_overflow', 'Too long.'));
  await chat.say([text('And this one, please.'), document(file(120_000))]);
  plain.reset();
  await chat.say('What does the contract say?');
  expect(JSON.stringify(plain.seen[0]).includes(contract)).toBe(true);
});

test('an overflow that no cut cures leaves the history whole', async () => {
  const chat = chatWith('model');
  provider.contextWindow = 1000;
  await chat.say('my name is Ada');
  const events = await chat.say('hello', undefined, { forwardedProps: { rules: 'rule '.repeat(2000) } });
  expect(events.at(-1).code).toBe('context_overflow');
  expect(textOf(await chat.say('who am I?'))).toBe('ok');
  expect(lastPrompt()).toContain('my name is Ada');
});

test('the result of an approved call that can never fit costs no earlier turn', async () => {
  const chat = chatWith('model');
  provider.contextWindow = 1000;
  await chat.say('my name is Ada');
  const [interrupt] = interruptsOf(await chat.say('dump'));
  expect((await chat.send({ resume: [approve(interrupt)] })).at(-1).code).toBe('context_overflow');
  await chat.say('who am I?');
  expect(lastPrompt()).toMatch(/my name is Ada.*Left out: this was too long/);
});

test('a client is not told of a cut that the thread does not keep', async () => {
  const chat = chatWith('model');
  provider.contextWindow = 1000;
  await chat.say('my name is Ada');
  const events = await chat.say('p'.repeat(9000));
  const told = events.findLast(({ name }) => name === 'nestjs-agui.history_cut');
  expect([told?.value.messageId, (await chat.read()).historyStartsAt]).toEqual([undefined, undefined]);
});

test('a message that a filter blocked does not reach the summariser', async () => {
  const chat = chatWith('summing');
  await chat.say('a');
  summing.script = () => Promise.reject(new AguiRunError('content_filtered', 'Blocked.'));
  await chat.say('forbidden');
  summing.reset();
  await chat.say('b');
  expect(summarised).toEqual(['a', 're: a', expect.stringContaining('a filter blocked it')]);
});

test('an agent that summarises learns of the files, and where a text was shortened', async () => {
  const chat = chatWith('scribed');
  await chat.say([csv('north,42'), { ...document(file(30_000)), metadata: { filename: 'lease.pdf' } }]);
  await chat.say('long '.repeat(3000));
  await chat.say('next');
  expect(provider.requests.at(-2)!.text).toMatch(/sales\.csv.*north,42.*lease\.pdf.*has 15000 characters/);
});

test('a summariser that never answers does not hold up the turn', async () => {
  const chat = chatWith('hasty');
  await chat.say('a'.repeat(1000));
  beforeSummary = () => gate().opened;
  expect(textOf(await chat.say('b'))).toBe('re: b');
});

test.each(['fails', 'is stopped'])('a long summary that %s goes on from where it was', async (ending) => {
  const chat = chatWith('hasty');
  for (const letter of 'abc')
    await app.run('plain', { threadId: chat.threadId, messages: [userMessage(letter.repeat(1000))] });
  beforeSummary = async (first) => {
    if (!first.startsWith('c')) return;
    if (ending === 'is stopped') await chat.stop('first');
    throw new Error('down');
  };
  await chat.say('d', undefined, { runId: 'first' });
  [summarised, beforeSummary] = [[], () => undefined];
  await chat.say('e');
  expect(summarised.map((each) => each[0])).toEqual(['c', 'r']);
  expect(hasty.seen.at(-1)![0].content).toMatch(/\nabc$/);
});
