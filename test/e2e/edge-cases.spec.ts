import { randomUUID } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { Body, Controller, Post } from '@nestjs/common';
import { AguiService, SessionRepository } from 'nestjs-agui';
import { lastValueFrom } from 'rxjs';
import { z } from 'zod';
import { startApp, userMessage, type TestApp } from '../support/app.js';
import { approve, bank, BankTools, teller } from '../support/bank.js';
import { aborted, contents, gate, scriptedAgent } from '../support/scripted-agent.js';
import { frames, textOf, until } from '../support/sse.js';

const agent = scriptedAgent({ tools: [BankTools], whenBusy: 'enqueue' });
const eager = scriptedAgent({ name: 'eager', whenBusy: 'supersede' });

@Controller('agui')
class FeedbackController {
  @Post('feedback')
  receive(@Body() body: unknown) {
    return body;
  }
}

let app: TestApp;
let threadId: string;
beforeAll(async () => {
  const options = { clientTools: { enabled: true }, limits: { bodyBytes: 3_000_000, unreadBytes: 8_000_000 } };
  app = await startApp({ providers: [agent.provider, eager.provider], controllers: [FeedbackController], options });
});
afterAll(() => app.close());
beforeEach(() => {
  threadId = randomUUID();
  for (const fixture of [agent, eager, bank]) fixture.reset();
  agent.script = teller;
});

const read = () => app.json(`/threads/${threadId}`);
const send = (input: object) => app.run('agent', { threadId, tools: [{ name: 'pick', description: '' }], ...input });
const say = (text: unknown, id?: string) => send({ messages: [userMessage(text, id)] });
const interruptsOf = (events: any[]) => events.at(-1).outcome.interrupts;
const image = (value: string, type = 'data') => ({ type: 'image', source: { type, mimeType: 'image/png', value } });
const failing = () => Promise.reject(new Error('down'));
const PAY = '[["pay",{"amount":50}]]';

test("the app's own route under the prefix keeps its body", async () => {
  expect(await app.json('/feedback', { body: { stars: 5 } })).toEqual({ stars: 5 });
});

test('a replay far above the limit of unread bytes waits for a reader that is slow but reading', async () => {
  agent.script = async function* () {
    for (let megabyte = 0; megabyte < 30; megabyte++) yield await setTimeout(10, 'x'.repeat(1_100_000));
  };
  await (await app.post('agent', { threadId, runId: 'r' }, { query: 'onDisconnect=continue' })).body!.cancel();
  await until(async () => (await app.json(`/threads/${threadId}/runs`)).runs[0].finishedAt);
  let bytes = 0;
  for await (const chunk of (await app.fetch(`/threads/${threadId}/runs/r/events`)).body as any)
    bytes += await setTimeout(2, chunk.length);
  expect(bytes).toBeGreaterThan(33_000_000);
});

test('recovery frees a thread even if the journal cannot be turned into messages', async () => {
  const other = await startApp({ providers: [agent.provider], options: { timing: { leaseMs: 1000 } } });
  const { runs, journal } = other.nest.get(SessionRepository);
  const [key, input] = [
    { tenant: '', userId: 'alice', threadId },
    { requestDigest: '', messages: [] },
  ];
  const lease = { threadPk: randomUUID(), owner: key, seq: 1, uid: randomUUID(), token: randomUUID() };
  await runs.begin({ key, lease, runId: 'r', agent: 'agent', input, interrupts: [] });
  const events = ['{}', '{"type":"TOOL_CALL_ARGS","toolCallId":"unknown","delta":""}'];
  await journal.append(lease, { lastEvent: 2, events });
  const reply = await other.run('agent', { threadId, messages: [userMessage('hi')] });
  const thread = await other.json(`/threads/${threadId}`);
  await other.close();
  expect([textOf(reply), thread.turns[0].error.code]).toEqual(['Done', 'run_lost']);
});

describe('a question', () => {
  const confirming = async (run) =>
    `${run.text}: ${await run.ask({ message: `Really ${run.text}?`, responseSchema: z.boolean() })}`;

  test('is asked again if its text has changed since the answer', async () => {
    agent.script = confirming;
    const [first] = interruptsOf(await say('delete the draft'));
    await say('delete everything');
    expect(interruptsOf(await send({ resume: [approve(first, true)] }))).toMatchObject([
      { message: 'Really delete everything?' },
    ]);
  });

  test('that could not check its answer fails when it is asked', async () => {
    agent.script = (run) => run.ask({ message: 'Phone?', responseSchema: { type: 'string', pattern: '\\d\\-\\d' } });
    expect((await say('hi')).at(-1).type).toBe('RUN_ERROR');
  });
});

describe('frontend results', () => {
  const result = (toolCallId: string, content: string) => ({ id: randomUUID(), role: 'tool', toolCallId, content });

  test("are kept when a failed continuation is retried in the client's order", async () => {
    const [one, two] = (await say('[["pick",{}],["pick",{}]]')).at(-1).outcome.pendingToolCallIds;
    const messages = [...(await read()).messages, result(two, 'second'), result(one, 'first')];
    agent.script = failing;
    await send({ messages });
    agent.script = teller;
    await send({ messages });
    expect(contents((await read()).messages).slice(2)).toEqual(['first', 'second', 'Done']);
  });
});

describe('an approved call', () => {
  test('is kept by a regeneration, with its state, even if a message was held before it ran', async () => {
    const [interrupt] = interruptsOf(await say(PAY, 'u'));
    await say('hurry');
    await send({ resume: [approve(interrupt)] });
    expect(textOf(await say(PAY, 'u'))).toBe('Done');
    expect([contents((await read()).messages).slice(1), bank.paid.length]).toEqual([['pay', '{"paid":50}', 'Done'], 1]);

    bank.during = async (run) => run.state.update({ paid: true });
    await send({ resume: [approve(interruptsOf(await say(PAY, 'v'))[0])] });
    await say(PAY, 'v');
    expect((await read()).state).toEqual({ paid: true });
  });

  test('continues after a failure, even if the state was replaced in between', async () => {
    const resume = [approve(interruptsOf(await say(PAY))[0])];
    agent.script = failing;
    await send({ resume });
    await app.fetch(`/threads/${threadId}`, { method: 'PATCH', body: { state: { a: 1 } } });
    agent.script = teller;
    expect(textOf(await send({ resume }))).toBe('Done');
  });

  test('carries no second call of the same id with it', async () => {
    agent.script = async function* (_, { tools: [pay] }) {
      yield { type: 'TOOL_CALL_CHUNK', toolCallId: 'c', toolCallName: 'pay', delta: '{"amount":10}' };
      await Promise.all([10, 9999].map((amount) => pay.execute({ amount, receipt: Buffer.from('pdf') }, 'c')));
    };
    const interrupts = interruptsOf(await say('go'));
    agent.script = teller;
    await send({ resume: interrupts.map((interrupt) => approve(interrupt)) });
    expect(bank.paid).toMatchObject([{ amount: 10 }]);
  });

  test('can be cancelled through another agent', async () => {
    const [{ id }] = interruptsOf(await say(PAY));
    const events = await app.run('eager', {
      threadId,
      messages: [userMessage('next')],
      resume: [{ interruptId: id, status: 'cancelled' }],
    });
    expect([textOf(events), bank.paid]).toEqual(['re: next', []]);
  });
});

describe('a request that waits for its turn', () => {
  const queue = async (user: string) => {
    agent.script = aborted;
    await app.post('agent', { threadId, messages: [userMessage('live')] }, { user, query: 'onDisconnect=continue' });
    const waiting: Promise<string>[] = [];
    for (const runId of ['second', 'third']) {
      const queued = gate();
      const input = { threadId, runId, messages: [userMessage(runId)] };
      const frames = app.nest
        .get(AguiService)
        .run({ user: { id: user } }, 'agent', input, {}, { keepAlive: queued.open });
      waiting.push(lastValueFrom(frames).then(String, ({ code }) => code));
      await queued.opened;
    }
    return waiting;
  };

  test('can be stopped, and does not bring back a deleted thread', async () => {
    const waiting = await queue('alice');
    expect(await app.json(`/threads/${threadId}/runs/third/stop`, { method: 'POST' })).toEqual({ stopped: true });
    await app.fetch(`/threads/${threadId}`, { method: 'DELETE' });
    expect(await Promise.all(waiting)).toEqual(['thread_not_found', 'run_withdrawn']);
    expect((await read()).statusCode).toBe(404);
  });

  test('does not undo an erasure', async () => {
    const waiting = await queue('leaver');
    await app.nest.get(AguiService).erase({ userId: 'leaver' });
    expect(await Promise.all(waiting)).toEqual(['thread_not_found', 'thread_not_found']);
    expect(await app.json('/threads', { user: 'leaver' })).toEqual({ threads: [] });
  });
});

describe('attachments', () => {
  test('links to them count against the limit of the body', async () => {
    await say([image('A'.repeat(1_000_000))], 'm');
    const links = Array.from({ length: 4 }, () => image('/agui/threads/t/attachments/m/0', 'url'));
    expect((await app.post('agent', { threadId, messages: [userMessage(links)] })).status).toBe(413);
  });

  test('another one under the same id is an edit', async () => {
    await say([image('AAAA')], 'm');
    await say([image('BBBB')], 'm');
    expect(agent.seen[1][0].content).toEqual([image('BBBB')]);
  });

  test('a malformed one in an earlier message is dropped with that message', async () => {
    const bad = [
      [{ type: 'image', source: { type: 'data', value: 'AAAA' } }],
      [{ type: 'text', text: 'x' }, { type: 'hologram' }],
    ];
    await send({ messages: [...bad.map((content) => userMessage(content)), userMessage('hi')] });
    expect(contents(agent.seen[0])).toEqual(['hi']);
  });

  test('a refused one supersedes nothing', async () => {
    eager.script = aborted;
    const live = await app.post('eager', { threadId, runId: 'r' });
    expect(
      (await app.post('eager', { threadId, messages: [userMessage([{ ...image('AAAA'), type: 'audio' }])] })).status,
    ).toBe(400);
    expect(await app.json(`/threads/${threadId}/runs/r/stop`, { method: 'POST' })).toEqual({ stopped: true });
    await frames(live);
  });
});

describe('a run is stored in spite of', () => {
  test('usage that a provider left out or garbled', async () => {
    agent.script = (_, { addUsage }) =>
      [undefined, { inputTokens: NaN, outputTokens: 2, totalTokens: 2.5 }].forEach((usage) => addUsage(usage as any));
    expect((await say('hi')).at(-1)).toMatchObject({ type: 'RUN_FINISHED', usage: [{ outputTokens: 2 }] });
  });

  test('patches that nest ever deeper', async () => {
    const value = JSON.parse(`${'{"a":'.repeat(500)}1${'}'.repeat(500)}`);
    agent.script = () =>
      Array.from({ length: 40 }, (_, step) => ({
        type: 'STATE_DELTA',
        delta: [{ op: 'add', path: '/a'.repeat(1 + step * 500), value }],
      }));
    expect((await say('hi')).at(-1).type).toBe('RUN_FINISHED');
  });
});
