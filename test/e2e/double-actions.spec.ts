import { randomUUID } from 'node:crypto';
import { ForbiddenException, Injectable } from '@nestjs/common';
import { AguiTool, type AguiRun } from 'nestjs-agui';
import { z } from 'zod';
import { startApp, userMessage, type TestApp } from '../support/app.js';
import { approve, bank, BankTools, teller } from '../support/bank.js';
import { conversation, interruptsOf, pay, toolMessage, type Conversation } from '../support/conversation.js';
import { contents, gate, scriptedAgent } from '../support/scripted-agent.js';
import { textOf, until } from '../support/sse.js';

const wired: number[] = [];

@Injectable()
class WireTools {
  @AguiTool({
    description: 'Wire money',
    parameters: z.object({ amount: z.number() }),
    needsApproval: ({ amount }) => {
      if (amount > 1_000_000) throw new ForbiddenException('That is above your limit');
      return { editable: amount <= 1000 };
    },
  })
  wire({ amount }) {
    wired.push(amount);
  }
}

const agent = scriptedAgent({ tools: [BankTools, WireTools] });
let app: TestApp;
let chat: Conversation;
beforeAll(async () => {
  app = await startApp({ providers: [agent.provider], options: { clientTools: { enabled: true } } });
});
afterAll(() => app.close());
beforeEach(() => {
  chat = conversation(app);
  wired.length = 0;
  for (const fixture of [agent, bank]) fixture.reset();
  agent.script = teller;
});

const paid = () => bank.paid.map(({ amount }) => amount);
const TOO_LATE = { statusCode: 409, code: 'answer_too_late' };

describe('an approval that a new branch has replaced', () => {
  test.each([
    ['a regeneration', pay(8000), 8000],
    ['an edit', pay(800), 800],
  ])('by %s runs nothing, and is told why', async (_, text, amount) => {
    const [old] = interruptsOf(await chat.say(pay(8000), 'u'));
    const [current] = interruptsOf(await chat.say(text, 'u'));
    expect(await chat.refusal({ resume: [approve(old)] })).toMatchObject(TOO_LATE);
    await chat.send({ resume: [approve(current)] });
    expect(await chat.refusal({ resume: [approve(old)] })).toMatchObject(TOO_LATE);
    expect(paid()).toEqual([amount]);
  });

  test('reads as superseded on its own branch', async () => {
    const [old] = interruptsOf(await chat.say(pay(50), 'u', { runId: 'old' }));
    await chat.say(pay(50), 'u');
    expect(await chat.read('?runId=old')).toMatchObject({
      interrupts: [],
      calls: [{ toolCallId: old.toolCallId, status: 'not_run', decision: { status: 'superseded' } }],
    });
  });

  test('runs nothing beside a new message from the stale tab', async () => {
    const [old] = interruptsOf(await chat.say(pay(50), 'u'));
    const { messages } = await chat.read();
    await chat.say(pay(50), 'u');
    expect(textOf(await chat.send({ messages: [...messages, userMessage('go')], resume: [approve(old)] }))).toBe(
      'Done',
    );
    expect(agent.seen.at(-1)![2].content).toMatch(/^Not run/);
    expect(paid()).toEqual([]);
  });

  test('is not asked for again when the stale tab regenerates, once its replacement has run', async () => {
    await chat.say(pay(50), 'u');
    const { messages } = await chat.read();
    await chat.send({ resume: [approve(interruptsOf(await chat.say(pay(50), 'u'))[0])] });
    expect(textOf(await chat.send({ messages }))).toBe('Done');
    expect(contents((await chat.read()).messages).slice(1)).toEqual(['pay', '{"paid":50}', 'Done']);
  });

  test('does not hide the payment of its replacement when the stale tab writes on', async () => {
    const stale = app.client('agent', { threadId: chat.threadId });
    stale.addMessage(userMessage(pay(8000), 'u'));
    await stale.runAgent();
    const [old] = (await chat.read()).interrupts;
    await chat.send({ resume: [approve(interruptsOf(await chat.say(pay(800), 'u'))[0])] });
    stale.addMessage(userMessage('did it work?'));
    await stale.runAgent({ resume: [approve(old)] });
    expect(contents(agent.seen.at(-1)!)).toEqual([pay(800), 'pay', '{"paid":800}', 'Done', 'did it work?']);
    expect(stale.messages).toEqual((await chat.read()).messages);
  });

  test('by an edit that is sent together with the answer, as stock clients must, runs nothing', async () => {
    const [old] = interruptsOf(await chat.say(pay(1002), 'u'));
    const events = await chat.say(pay(1003), 'u', { resume: [approve(old)] });
    expect([interruptsOf(events).map(({ message }) => message), paid()]).toEqual([['Pay 1003?'], []]);
  });
});

describe('the first answer to a frontend call stands', () => {
  /** Asks the frontend, and on a yes pays an amount that needs no approval. */
  async function* confirming(run: AguiRun) {
    const last = run.messages.at(-1)!;
    if (last.role === 'user' && run.text === 'buy') return await run.callTool('confirm');
    if (last.content === 'yes') await run.callTool('pay', { amount: 5 });
    yield 'Done';
  }
  const ask = async () => {
    const [call] = (await chat.say('buy', 'u')).at(-1).outcome.pendingToolCallIds;
    const { messages } = await chat.read();
    return (answer: string) => ({ messages: [...messages, toolMessage(call, answer)] });
  };
  beforeEach(() => void (agent.script = confirming));

  test.each(['no', 'yes'])('against a %s from another tab, which is shown the thread', async (second) => {
    const answering = await ask();
    await chat.send(answering('yes'));
    const [, snapshot] = await chat.send(answering(second));
    expect(contents(snapshot.messages)).toEqual(['buy', 'confirm', 'yes', 'pay', '{"paid":5}', 'Done']);
    expect([paid(), (await chat.runs()).length]).toEqual([[5], 2]);
  });

  test('when its continuation failed after the payment, and is retried', async () => {
    const request = (await ask())('yes');
    agent.script = async (run) =>
      Promise.reject(new Error(`down after ${(await run.callTool('pay', { amount: 5 })).status}`));
    await chat.send(request);
    agent.script = confirming;
    expect([textOf(await chat.send(request)), paid()]).toEqual(['Done', [5]]);
  });

  test('and one to a replaced call, or after a newer message, is too late', async () => {
    const [replaced, current] = [await ask(), await ask()];
    expect(await chat.refusal(replaced('yes'))).toMatchObject(TOO_LATE);
    await chat.say('never mind');
    expect(await chat.refusal(current('yes'))).toMatchObject(TOO_LATE);
    expect(paid()).toEqual([]);
  });
});

describe('an edit passes the checks of a fresh call', () => {
  const raise = async (amount: number) => interruptsOf(await chat.say(JSON.stringify([['wire', { amount }]])))[0];
  const editing = (interrupt, amount: number) => ({
    resume: [approve(interrupt, { approved: true, editedArgs: { amount } })],
  });

  test('so one that needsApproval refuses is refused, and can be corrected', async () => {
    const interrupt = await raise(50);
    expect(await chat.refusal(editing(interrupt, 5_000_000))).toMatchObject({
      code: 'invalid_answer',
      message: expect.stringContaining('above your limit'),
    });
    expect((await chat.refusal(editing(interrupt, 5000))).message).toContain('an approval of their own');
    await chat.send(editing(interrupt, 60));
    expect(wired).toEqual([60]);
  });

  test('and editable: false offers none and takes none', async () => {
    const interrupt = await raise(5000);
    expect(Object.keys(interrupt.responseSchema.properties)).toEqual(['approved', 'reason']);
    expect((await chat.refusal(editing(interrupt, 10))).message).toContain('cannot be edited');
    await chat.send({ resume: [approve(interrupt)] });
    expect(wired).toEqual([5000]);
  });

  test("and an agent's own approval that offers none takes none", async () => {
    const interrupts = [{ id: randomUUID(), reason: 'tool_call' }];
    agent.script = ({ threadId, runId }) => [
      { type: 'RUN_FINISHED', threadId, runId, outcome: { type: 'interrupt', interrupts } },
    ];
    expect((await chat.refusal(editing(interruptsOf(await chat.say('go'))[0], 10))).code).toBe('invalid_answer');
  });
});

describe('the state that an approved tool wrote', () => {
  const state = { balance: 100 };
  const dropWhileWriting = async () => {
    const resume = [approve(interruptsOf(await chat.say(pay(50), 'u', { state }))[0])];
    const { messages } = await chat.read();
    const [running, dropped, connection] = [gate(), gate(), new AbortController()];
    bank.during = async (run) => {
      running.open();
      await dropped.opened;
      run.state.update({ balance: 50 });
    };
    agent.script = () => new Promise(() => undefined);
    await chat.post({ resume, state }, { signal: connection.signal });
    await running.opened;
    connection.abort();
    dropped.open();
    await until(async () => !(await chat.read()).activeRunId);
    agent.script = teller;
    return { resume, messages };
  };

  test.each([
    ['repeats the resume', ({ resume }) => ({ resume })],
    ['writes a new message', ({ messages }) => ({ messages: [...messages, userMessage('well?')] })],
    ['regenerates', ({ messages }) => ({ messages: messages.slice(0, 1) })],
  ])('stands when a client that missed it %s', async (_, request) => {
    const events = await chat.send({ ...request(await dropWhileWriting()), state });
    expect(events.find(({ type }) => type === 'STATE_SNAPSHOT')?.snapshot).toEqual({ balance: 50 });
    expect([(await chat.read()).state, paid()]).toEqual([{ balance: 50 }, [50]]);
  });

  test('can be changed back by a client that has seen it', async () => {
    await dropWhileWriting();
    await chat.send({ messages: [...(await chat.read()).messages, userMessage('undo')], state });
    expect((await chat.read()).state).toEqual(state);
  });
});
