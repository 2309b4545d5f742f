import { Injectable } from '@nestjs/common';
import { ToolLoopAgent } from 'ai';
import { AguiAgent, AguiRunError, AguiTool, type AguiAgentOptions } from 'nestjs-agui';
import { withdrawText } from 'nestjs-agui/adapter';
import { AiSdkAdapter } from 'nestjs-agui/ai-sdk';
import { MockProvider } from 'nestjs-agui/testing';
import { z } from 'zod';
import { modelSettings } from '../contract/fixtures/ai-sdk.js';
import { startApp, userMessage, type TestApp } from '../support/app.js';
import { approve, bank, BankTools, teller } from '../support/bank.js';
import { conversation, interruptsOf, pay, type Conversation } from '../support/conversation.js';
import { contents, forbidClientWarnings, scriptedAgent } from '../support/scripted-agent.js';
import { textOf } from '../support/sse.js';

let provider: MockProvider;
let app: TestApp;
let reads = 0;
let summarised: string[][];
let summaryFails = false;

@Injectable()
class Files {
  @AguiTool({ description: 'Read', parameters: z.object({ size: z.number() }) })
  read({ size }) {
    reads++;
    return 'r'.repeat(size);
  }
}

function modelAgent(options: Omit<AguiAgentOptions, 'adapter' | 'options'>) {
  @AguiAgent({ ...options, adapter: AiSdkAdapter })
  class ModelAgent {
    create() {
      return new ToolLoopAgent({ instructions: options.name, ...modelSettings(provider.url) });
    }
  }
  return ModelAgent;
}

const summarise = ({ messages, summary = '' }) => {
  if (summaryFails) throw new Error('down');
  summarised.push(contents(messages));
  return `${summary}${messages
    .filter(({ role }) => role === 'user')
    .map(({ content }) => content)
    .join('')}`;
};
const short = scriptedAgent({ name: 'short', history: { maxTurns: 4 }, tools: [BankTools] });
const summing = scriptedAgent({ name: 'summing', history: { maxTurns: 2, summarise } });
const plain = scriptedAgent({ name: 'plain' });
const delegating = scriptedAgent({ name: 'delegating', history: { maxTurns: 2, summarise: 'plain' } });

beforeAll(async () => {
  provider = await MockProvider.start(() => 'ok');
  const providers = [
    ...[short, summing, plain, delegating].map((each) => each.provider),
    modelAgent({ name: 'model', tools: [Files] }),
    modelAgent({ name: 'budgeted', history: { maxTokens: 400, summarise: 'scribe' } }),
    modelAgent({ name: 'scribe' }),
  ];
  // No thread fits this cache, so every turn loads what it needs, as a cold replica would.
  const limits = { cacheBytes: 1 };
  app = await startApp({
    providers,
    options: { limits, agents: ['short', 'summing', 'plain', 'delegating', 'model', 'budgeted'] },
  });
});
afterAll(() => Promise.all([app.close(), provider.close()]));
beforeEach(() => {
  for (const fixture of [short, summing, plain, bank]) fixture.reset();
  [reads, summarised, summaryFails] = [0, [], false];
  provider.requests.length = 0;
  provider.contextWindow = 1000;
  provider.script = ({ text, results, instructions }) => {
    if (instructions === 'scribe') return 'They talked.';
    return text.startsWith('read ') && !results.length
      ? { calls: [{ name: 'read', args: { size: Number(text.slice(5)) } }] }
      : 'ok';
  };
});
forbidClientWarnings();

const chatWith = (agent: string) => conversation(app, 'alice', agent);
const asked = (seen: any[]) => seen.filter(({ role }) => role === 'user').map(({ content }) => content);
const lastPrompt = () => JSON.stringify(provider.requests.at(-1)!.messages);
const refusals = () => provider.requests.filter(({ tokens }) => tokens > 1000).length;
async function sayAll(chat: Conversation, texts: Iterable<string>) {
  for (const text of texts) await chat.say(text, text.slice(0, 8));
}
const paragraphs = (count: number) => Array.from({ length: count }, (_, index) => `turn ${index} `.padEnd(400, '.'));

describe('without a budget', () => {
  test('a full thread drops its oldest turns, remembers the cut and keeps everything for its reader', async () => {
    const chat = chatWith('model');
    const endings: any[][] = [];
    for (const text of paragraphs(24)) endings.push(await chat.say(text, text.slice(0, 8)));
    expect(new Set(endings.map(textOf))).toEqual(new Set(['ok']));
    expect(refusals()).toBeLessThanOrEqual(5);
    expect(lastPrompt()).not.toContain('turn 0 ');

    const cuts = endings.flat().filter(({ name }) => name === 'nestjs-agui.history_cut');
    const { messages, historyStartsAt } = await chat.read();
    expect([cuts.length, messages.length, historyStartsAt]).toEqual([refusals(), 48, cuts.at(-1).value.messageId]);
    expect(JSON.stringify(provider.requests.at(-1)!.messages[0])).toContain(historyStartsAt);
  });

  test('an overflow behind a tool result goes on without running the tool again', async () => {
    const chat = chatWith('model');
    await sayAll(chat, paragraphs(6));
    expect([textOf(await chat.say('read 1700')), reads, refusals()]).toEqual(['ok', 1, 1]);
    await chat.say('and?');
    expect([lastPrompt().includes('r'.repeat(1700)), refusals()]).toEqual([true, 1]);
  });

  test.each([
    ['a paste', 'p'.repeat(9000)],
    ['a tool result', 'read 9000'],
  ])('%s that can never fit fails its own turn only', async (_, text) => {
    const chat = chatWith('model');
    await chat.say('my name is Ada');
    expect((await chat.say(text)).at(-1).code).toBe('context_overflow');
    const before = refusals();
    expect([textOf(await chat.say('who am I?')), refusals()]).toEqual(['ok', before]);
    expect(lastPrompt()).toMatch(/my name is Ada.*Left out: this was too long/);
    expect(JSON.stringify((await chat.read()).messages).length).toBeGreaterThan(9000);
  });

  test('an agent without a framework is not run twice, and its next turn has the shorter history', async () => {
    const chat = chatWith('plain');
    await sayAll(chat, paragraphs(4));
    plain.script = () => Promise.reject(new AguiRunError('context_overflow', 'Too long.'));
    await chat.say('full');
    plain.script = ({ messages }) => `${messages.length} messages`;
    expect([textOf(await chat.say('again')), plain.seen.length]).toEqual(['4 messages', 6]);
  });

  test('a history that the provider refuses is tried once with plain messages, and then stays plain', async () => {
    const chat = chatWith('model');
    provider.script = () => ({ reasoning: { text: 'hmm', signature: 'signed' }, text: 'first' });
    await chat.say('one');
    const hasNative = (request) => request.messages.some(({ signatures }) => signatures?.length);
    provider.script = (request) => (hasNative(request) ? { error: { status: 400, message: 'Bad item' } } : 'ok');
    expect([textOf(await chat.say('two')), textOf(await chat.say('three'))]).toEqual(['ok', 'ok']);
    expect(provider.requests.map(hasNative)).toEqual([false, true, false, false]);
  });
});

describe('with a budget', () => {
  test('the cut moves rarely, and the model never gets more than the budget', async () => {
    await sayAll(chatWith('short'), 'abcdefghi');
    expect(short.seen.map((seen) => asked(seen).join(''))).toEqual([
      'a',
      'ab',
      'abc',
      'abcd',
      'de',
      'def',
      'defg',
      'gh',
      'ghi',
    ]);
  });

  test('no cut parts a pause from its answer, however many messages came meanwhile', async () => {
    const chat = chatWith('short');
    short.script = teller;
    await sayAll(chat, 'ab');
    const [interrupt] = interruptsOf(await chat.say(pay(50)));
    await sayAll(chat, 'cdefg');
    await chat.send({ resume: [approve(interrupt)] });
    expect(contents(short.seen.at(-1)!)).toEqual([pay(50), 'pay', '{"paid":50}', ...'cdefg'.split('')]);
  });

  test('turns before the cut can be edited, regenerated and repeated, and their ids stay taken', async () => {
    const chat = chatWith('short');
    short.script = () => [{ type: 'TEXT_MESSAGE_CHUNK', messageId: 'same', delta: 'ok' }];
    await chat.say('0', '0', { runId: 'first' });
    await sayAll(chat, 'abcdefghi');
    expect(new Set((await chat.read()).messages.map(({ id }) => id)).size).toBe(20);
    await chat.say('0', '0', { runId: 'first' });
    expect(await chat.runs()).toHaveLength(10);
    await chat.say('b', 'b');
    await chat.say('A', 'a');
    expect(short.seen.slice(-2).map((seen) => asked(seen).join(''))).toEqual(['0ab', '0A']);
  });

  test('another agent gets the whole thread, and a snapshot has it too', async () => {
    const chat = chatWith('short');
    await sayAll(chat, 'abcdefg');
    short.script = () => [{ type: 'TEXT_MESSAGE_CHUNK', messageId: 'm', delta: 'oops' }, withdrawText('m'), 'Sorry'];
    const events = await chat.say('h');
    expect(asked(events.find(({ type }) => type === 'MESSAGES_SNAPSHOT').messages).join('')).toBe('abcdefgh');
    await app.run('plain', { threadId: chat.threadId, messages: [userMessage('i')] });
    expect(asked(plain.seen[0]).join('')).toBe('abcdefghi');
  });

  test('a function keeps a rolling summary, and sees each turn once', async () => {
    await sayAll(chatWith('summing'), 'abcde');
    expect(summarised).toEqual([
      ['a', 're: a', 'b', 're: b'],
      ['c', 're: c', 'd', 're: d'],
    ]);
    expect(asked(summing.seen.at(-1)!)).toEqual([expect.stringMatching(/summary.*\nabcd$/), 'e']);
  });

  test('a summary that fails costs neither the turn nor the cut turns', async () => {
    const chat = chatWith('summing');
    await sayAll(chat, 'ab');
    summaryFails = true;
    expect(textOf(await chat.say('c'))).toBe('re: c');
    summaryFails = false;
    await chat.say('d');
    expect(asked(summing.seen.at(-1)!)).toEqual([expect.stringMatching(/\nabc$/), 'd']);
  });

  test('text that the summarising agent takes back is not in the summary', async () => {
    plain.script = function* () {
      yield { type: 'TEXT_MESSAGE_CHUNK', messageId: 'draft', delta: 'card 4242' };
      yield withdrawText('draft');
      yield { type: 'TEXT_MESSAGE_CHUNK', messageId: 'final', delta: 'a card' };
    };
    await sayAll(chatWith('delegating'), ['a', 'b', 'c']);
    expect(asked(delegating.seen.at(-1)!)[0]).toMatch(/\na card$/);
  });

  test('an agent that is not exposed can write the summary, unseen and counted', async () => {
    const chat = chatWith('budgeted');
    await sayAll(chat, paragraphs(3));
    const events = await chat.say(paragraphs(4)[3]);
    expect([textOf(events), lastPrompt().includes('They talked.')]).toEqual(['ok', true]);
    expect(provider.requests.at(-2)!.text).toContain('turn 0 ');
    const [first, , , last] = await chat.runs();
    expect(last.usage[0].outputTokens).toBeGreaterThan(first.usage[0].outputTokens);
    expect((await app.json('/threads?agent=scribe')).threads).toEqual([]);
  });

  test.each([
    [{ summarise: 'nobody' }, 'history.summarise names "nobody"'],
    [{ maxTurns: 0 }, 'history.maxTurns must not be less than 1'],
  ])('%j stops the boot', async (history, message) => {
    await expect(startApp({ providers: [scriptedAgent({ history }).provider] })).rejects.toThrow(message);
  });
});
