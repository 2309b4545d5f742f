import { call, transcript } from '../../libs/testing/src/contract/case.js';
import { adkBench } from './fixtures/google-adk-bench.js';

const { bench, llm, own, script, speakers } = adkBench();
/** 500 of the mock provider's tokens. */
const page = 'word '.repeat(400);
const remember = own('remember', { execute: ({ key }: any, context: any) => context.state.set('colour', key) });
const remembers = { calls: [call('remember', 'blue')] };
const painter = (...tools: unknown[]) => llm('a', { tools: [remember, ...tools], instruction: '<a> colour={colour?}' });

beforeEach(() => void (bench.provider.contextWindow = Infinity));

function forgetOverflows() {
  bench.provider.requests.splice(0, bench.provider.requests.length - 1);
}

test('session state outlives a cut that leaves only the new turn, a failure of that run, and a regeneration', async () => {
  script({ a: [remembers, page, { error: { kind: 'bad_key' } }] });
  const chat = bench.chat(painter());
  await chat.say('First');
  bench.provider.contextWindow = 400;
  expect((await chat.say('Second')).error.code).toBe('provider_refused');
  forgetOverflows();
  expect(transcript(bench.lastRequest)).toEqual(['user: Second']);
  expect(bench.lastRequest.instructions).toContain('colour=blue');

  (await chat.say('Third')).finished();
  expect(bench.lastRequest.instructions).toContain('colour=blue');
  chat.client.setMessages(chat.client.messages.slice(0, -1));
  (await chat.run()).finished();
  expect(bench.lastRequest.instructions).toContain('colour=blue');
  forgetOverflows();
});

test('session state that a tool wrote outlives an overflow later in its run', async () => {
  script({ a: [page, { calls: [call('remember', 'blue'), call('read', 'x')] }] });
  const chat = bench.chat(painter(own('read', { execute: () => page })));
  await chat.say('First');
  bench.provider.contextWindow = 900;
  (await chat.say('Second')).finished();
  forgetOverflows();
  expect(transcript(bench.lastRequest)[0]).toBe('user: Second');
  expect(bench.lastRequest.instructions).toContain('colour=blue');
  (await chat.say('Third')).finished();
  expect(bench.lastRequest.instructions).toContain('colour=blue');
});

test('the target of a transfer keeps the conversation when the transfer is cut', async () => {
  script({ a: [{ calls: [{ name: 'transfer_to_agent', args: { agentName: 'b' } }] }], b: [page + page] });
  const chat = bench.chat(llm('a', { subAgents: [llm('b')] }));
  await chat.say('First');
  bench.provider.contextWindow = 800;
  (await chat.say('Second')).finished();
  forgetOverflows();
  expect([speakers(), transcript(bench.lastRequest)]).toEqual([['b'], ['user: Second']]);
});
