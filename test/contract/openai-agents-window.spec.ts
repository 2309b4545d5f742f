import { handoff } from '@openai/agents';
import { call, until } from '../../libs/testing/src/contract/case.js';
import { agent, keyTool, last, play, provider, ran } from './fixtures/openai-agents-app.js';

const transfer = { calls: [{ name: 'transfer_to_b' }] };
/** 250 of the mock provider's tokens. */
const page = 'word '.repeat(200);
const texts = () => last().messages.flatMap(({ text }) => text || []);

afterEach(() => void (provider.contextWindow = undefined));

test('the last agent keeps the conversation when its handoff is cut from the history', async () => {
  const chat = play(agent('a', { handoffs: [agent('b')] }), [transfer, page, 'Two', 'Three']);
  await chat.say('First');
  provider.contextWindow = 200;
  expect((await chat.say('Second')).text).toBe('Two');
  await chat.say('Third');
  expect([last().instructions, texts()]).toEqual(['b', ['Second', 'Two', 'Third']]);
});

test('the last agent keeps the conversation under a budget that leaves only the new turn, also after a failure', async () => {
  const replies = [transfer, 'One', { error: { kind: 'bad_key' as const } }, 'Three'];
  const chat = play(agent('a', { handoffs: [agent('b')] }), replies, 'brief');
  for (const text of ['First', 'Second', 'Third']) await chat.say(text);
  expect(provider.requests.map(({ instructions }) => instructions)).toEqual(['a', 'b', 'b', 'b']);
  expect(texts()).toEqual(['Third']);
});

test('an overflow in the middle of a run repeats neither a tool nor a handoff', async () => {
  const tools = [keyTool('read', { execute: () => (ran.push('read'), page) })];
  const handoffs = [handoff(agent('b', { tools }), { onHandoff: () => void ran.push('handoff') })];
  const chat = play(agent('a', { handoffs }), [page + page, transfer, { calls: [call('read', 'x')] }, 'Done']);
  await chat.say('First');
  provider.contextWindow = 700;
  expect((await chat.say('Second')).text).toBe('Done');
  expect([ran, last().instructions, texts()[0]]).toEqual([['handoff', 'read'], 'b', 'Second']);
});

test('a message that a guardrail blocked in this run stays out when the run starts again', async () => {
  let checks = 0;
  const execute = async ({ input }: any) => {
    if (++checks === 2) await new Promise(() => {});
    return { tripwireTriggered: input.at(-1).content === 'Forbidden', outputInfo: null };
  };
  const chat = play(
    agent('a', {
      inputGuardrails: [{ name: 'words', runInParallel: false, execute }],
      tools: [keyTool('read', { execute: () => page })],
    }),
    [page + page, { calls: [call('read', 'x')] }, 'Done'],
  );
  await chat.say('First');
  const running = chat.say('Forbidden');
  await until(() => checks === 2 && chat.latest.events.length > 0, 'the guardrail starts');
  await chat.stop();
  await running;
  provider.contextWindow = 700;
  expect((await chat.say('Third')).text).toBe('Done');
  expect(texts()).toEqual(['[This message was blocked.]', 'Third', page]);
});
