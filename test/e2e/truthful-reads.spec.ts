import { setTimeout } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { AguiRunError, AguiService, AguiTool, redact } from 'nestjs-agui';
import { startApp, userMessage, type TestApp } from '../support/app.js';
import { approve, bank, BankTools, teller } from '../support/bank.js';
import { conversation, interruptsOf, pay, type Conversation } from '../support/conversation.js';
import { aborted, contents, forbidClientWarnings, gate, scriptedAgent } from '../support/scripted-agent.js';
import { frames, textOf, until } from '../support/sse.js';

let returned: unknown;

@Injectable()
class OrderTools {
  @AguiTool({ description: 'Place the order', needsApproval: true })
  place() {
    return returned;
  }
}

const CARD = '4111111111111111';
const agent = scriptedAgent({ tools: [BankTools, OrderTools] });
const eager = scriptedAgent({ name: 'eager', whenBusy: 'supersede' });
const providers = [agent.provider, eager.provider];
/** Slow enough that the executor has to wait for it. */
const slow = { intercept: async (_, next) => setTimeout(20, next.handle()) };
const interceptors = [slow, redact({ patterns: [/\d{16}/], maxLength: 16 })];
let app: TestApp;
let chat: Conversation;
beforeAll(async () => {
  app = await startApp({ providers, options: { interceptors, limits: { runMs: 2 ** 31 - 1 } } });
});
afterAll(() => app.close());
beforeEach(() => {
  chat = conversation(app);
  for (const fixture of [agent, eager, bank]) fixture.reset();
  agent.script = teller;
});
forbidClientWarnings();

const argumentsIn = (messages: any[]) =>
  messages.flatMap((each) => each.toolCalls ?? []).map((call) => call.function.arguments);

test('an async interceptor works under the longest runMs', async () => {
  expect(textOf(await chat.say('hi'))).toBe('Done');
});

describe('a call', () => {
  const edit = { approved: true, editedArgs: { amount: 10 }, reason: 'Ten is enough' };

  test('that was edited shows what ran, who decided and why, in reads, on reload and live', async () => {
    const client = app.client('agent', { threadId: chat.threadId });
    client.addMessage(userMessage(pay(1000)));
    await client.runAgent();
    const [interrupt] = (await chat.read()).interrupts;
    await client.runAgent({ resume: [approve(interrupt, edit)] });

    const [thread, [, snapshot]] = [await chat.read(), await chat.reload()];
    for (const { messages } of [thread, snapshot, client]) expect(argumentsIn(messages)).toEqual(['{"amount":10}']);
    const decision = { status: 'approved', decidedBy: 'alice', decidedAt: expect.any(String), reason: edit.reason };
    const calls = [
      { toolCallId: interrupt.toolCallId, status: 'done', requestedArguments: '{"amount":1000}', decision },
    ];
    expect([thread.calls, snapshot.metadata.calls]).toEqual([calls, calls]);
  });

  test('that was edited is still explained to the model in later turns', async () => {
    await chat.send({ resume: [approve(interruptsOf(await chat.say(pay(1000)))[0], edit)] });
    await chat.say('how much?');
    expect(agent.seen.at(-1)![2].content).toBe('The user changed the arguments to {"amount":10}. Result: {"paid":10}');
  });

  test('says whether it failed, did not run or has an unknown outcome', async () => {
    const [denied] = interruptsOf(
      await chat.say('[["break",{"safely":true}],["pay",{"amount":-1}],["pay",{"amount":20}]]'),
    );
    expect((await chat.read()).calls.map(({ status }) => status)).toEqual(['failed', 'failed', 'pending']);
    await chat.send({ resume: [approve(denied, { approved: false })] });
    bank.during = (run) => Promise.all([chat.stop(run.runId), aborted(run)]);
    await chat.say(pay(1));
    const { calls } = await chat.read();
    expect(calls.map(({ status }) => status)).toEqual(['failed', 'failed', 'not_run', 'unknown']);
    expect(calls[2].decision).toMatchObject({ status: 'denied', decidedBy: 'alice' });
  });

  const linked = { id: 77, lines: [] as object[], toJSON: undefined };
  linked.lines.push({ sku: 'tent', order: linked });
  test.each([
    ['a circular entity', linked, '{"id":77,"lines":[{"sku":"tent","order":"[shown above]"}]}'],
    ['a Map and a Set', new Map([['ids', new Set([77n])]]), '{"ids":["77"]}'],
    ['a Map with objects as keys', new Map([[{ id: 77 }, 1]]), '[[{"id":77},1]]'],
    ['a value that cannot be read', { toJSON: () => JSON.parse('{') }, 'Done. The result cannot be shown as text.'],
  ])('that returns %s has succeeded', async (_, value, content) => {
    returned = value;
    await chat.send({ resume: [approve(interruptsOf(await chat.say('[["place",{}]]'))[0])] });
    expect([agent.seen.at(-1)![2].content, (await chat.read()).calls[0].status]).toEqual([content, 'done']);
  });
});

describe('how a turn ended', () => {
  const endless = async function* (run) {
    yield 'This is the first half of an answer';
    await aborted(run);
  };
  const expectEverywhere = async (ending: object, closing: object) => {
    await until(async () => !(await chat.read()).activeRunId);
    const [thread, reload] = [await chat.read(), await chat.reload()];
    for (const each of [thread.turns.at(-1), reload[1].metadata.turns.at(-1), (await chat.runs()).at(-1)])
      expect(each).toMatchObject(ending);
    expect(reload.at(-1)).toMatchObject(closing);
    const { threads } = await app.json('/threads');
    expect(threads.find(({ threadId }) => threadId === chat.threadId).status).toBe(thread.turns.at(-1).status);
  };
  const cancelled = (cancelReason: string) =>
    expectEverywhere(
      { status: 'cancelled', cancelReason },
      { outcome: { type: 'cancelled' }, metadata: { cancelReason } },
    );

  test('stays a failure, also behind a change of the state and behind later turns', async () => {
    const error = { code: 'no_stock', message: 'Nothing is left.' };
    agent.script = () => Promise.reject(new AguiRunError(error.code, error.message));
    await chat.say('buy', 'u');
    await chat.patch({ state: { a: 1 } });
    await expectEverywhere({ status: 'failed', error }, { type: 'RUN_ERROR', ...error });
    agent.script = teller;
    await chat.say('again', 'v');
    expect((await chat.read()).turns).toMatchObject([
      { messageId: 'u', status: 'failed', error },
      { messageId: 'v', status: 'completed' },
    ]);
  });

  test('does not keep a stock client from loading the history and going on', async () => {
    agent.script = () => Promise.reject(new Error('down'));
    await chat.say('buy');
    const client = app.client('agent', { threadId: chat.threadId });
    const { fetch: post } = client;
    client.fetch = () => app.fetch(`/threads/${chat.threadId}/events`);
    await client.runAgent();
    expect(contents(client.messages)).toEqual(['buy']);
    agent.script = teller;
    client.fetch = post;
    client.addMessage(userMessage('again'));
    await client.runAgent();
    expect(contents(client.messages)).toEqual(['buy', 'again', 'Done']);
  });

  test('names a stop, a disconnect and a newer request', async () => {
    agent.script = endless;
    const stopped = await chat.post({ runId: 'r', messages: [userMessage('a')] });
    await chat.stop('r');
    expect((await frames(stopped)).at(-1)!.event.metadata).toEqual({ cancelReason: 'stop' });
    await cancelled('stop');

    await (await chat.post({ messages: [userMessage('b')] })).body!.cancel();
    await cancelled('disconnect');

    const superseded = await chat.post({ messages: [userMessage('c')] });
    await app.run('eager', { threadId: chat.threadId, messages: [userMessage('d')] });
    await frames(superseded);
    expect((await chat.runs()).at(-2)).toMatchObject({ cancelReason: 'superseded', attempts: 1 });
  });

  test('names the time limit and a deploy', async () => {
    agent.script = endless;
    const first = await startApp({ providers, options: { limits: { runMs: 1500 }, shutdown: { graceMs: 0 } } });
    const [late, cut] = [conversation(first), conversation(first)];
    await late.say('a');
    await cut.post({ messages: [userMessage('b')] });
    await first.close();
    const second = await startApp({ providers, database: first.database });
    const reads = await Promise.all([late, cut].map(({ threadId }) => second.json(`/threads/${threadId}`)));
    await second.close();
    expect(reads.map(({ turns }) => turns[0].cancelReason)).toEqual(['time_limit', 'shutdown']);
  });

  test('includes its typed result', async () => {
    agent.script = ({ threadId, runId }) => [{ type: 'RUN_FINISHED', threadId, runId, result: { total: 3 } }];
    await chat.say('sum');
    expect([(await chat.read()).turns[0].result, (await chat.reload()).at(-1).result]).toEqual([
      { total: 3 },
      { total: 3 },
    ]);
  });
});

test("a turn lists its versions, each with the newest run of that version's branch", async () => {
  await chat.say('one', 'u', { runId: 'first' });
  await chat.say('two', 'v', { runId: 'second' });
  await chat.say('one', 'u', { runId: 'regenerated' });
  await chat.say('uno', 'u', { runId: 'edited' });
  await chat.say('dos', 'w', { runId: 'last' });
  const versions = async (query?: string) =>
    (await chat.read(query)).turns.map(({ branches = [] }) =>
      branches.map(({ runId, current }) => (current ? '*' : runId)),
    );
  expect(await versions()).toEqual([['second', 'regenerated', '*'], []]);
  expect(await versions('?runId=second')).toEqual([['*', 'regenerated', 'last'], []]);
  expect(await versions('?runId=regenerated')).toEqual([['second', '*', 'last']]);
});

test('redact covers a state and a title that are changed, and an answer that is shown', async () => {
  const [interrupt] = interruptsOf(await chat.say(pay(50)));
  const editedArgs = { amount: Number(CARD) };
  const live = await chat.send({ resume: [approve(interrupt, { approved: true, editedArgs, reason: `to ${CARD}` })] });
  await chat.patch({ state: { card: CARD }, title: `Card ${CARD}` });
  const thread = await chat.read();
  expect(thread).toMatchObject({ state: { card: '[redacted]' }, title: 'Card [redacted]' });
  expect(JSON.stringify([live, thread, await chat.reload()])).not.toContain(CARD);
  expect(bank.paid).toMatchObject([editedArgs]);
});

describe('an export', () => {
  const all = async (subject) => {
    const threads: any[] = [];
    for await (const thread of app.nest.get(AguiService).export(subject)) threads.push(thread);
    return threads;
  };

  test('has every question and approval, with its answer', async () => {
    chat = conversation(app, 'asker');
    await chat.send({ resume: [approve(interruptsOf(await chat.say('[["book",{}]]', 'u', { runId: 'r' }))[0], 12)] });
    expect((await all({ userId: 'asker' }))[0].interrupts).toMatchObject([
      { runId: 'r', interrupt: { message: 'Row?' }, status: 'answered', answer: 12, decidedBy: 'asker' },
      { interrupt: { message: 'Seat?' }, status: 'pending' },
    ]);
  });

  test('goes on when a thread is deleted while it is being read', async () => {
    const chats = [conversation(app, 'acme/ann'), conversation(app, 'acme/bob')];
    agent.script = (run) => run.state.update({ n: run.messages.length });
    for (let turn = 0; turn < 30; turn++) await chats[0].say('next');
    await chats[1].say('stays');
    const [threads] = await Promise.all([all({ tenant: 'acme' }), chats[0].delete()]);
    expect(threads.at(-1).threadId).toBe(chats[1].threadId);
    expect(threads.slice(0, -1).filter(({ runs }) => runs.length !== 30)).toEqual([]);
  });
});

test.each([
  ['a delete', () => chat.delete()],
  ['an erasure', () => app.nest.get(AguiService).erase({ userId: 'leaver' })],
])('%s waits for an approved tool as a stop does, and the client learns of both', async (_, remove) => {
  chat = conversation(app, 'leaver');
  const resume = [approve(interruptsOf(await chat.say(pay(50)))[0])];
  const running = gate();
  let finished = false;
  bank.during = async () => {
    running.open();
    finished = await setTimeout(2500, true);
  };
  const events = chat.send({ resume });
  await running.opened;
  await remove();
  expect(finished).toBe(true);
  expect((await events).slice(-2)).toMatchObject([
    { content: '{"paid":50}' },
    { metadata: { cancelReason: 'deleted' } },
  ]);
});
