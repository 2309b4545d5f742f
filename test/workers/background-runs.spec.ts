import { randomUUID } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { AguiAgent, type AguiRun } from 'nestjs-agui';
import { OnAguiRunEnded, type AguiRunEnded } from 'nestjs-agui/workers';
import { startApp, userMessage } from '../support/app.js';
import { freshDatabase } from '../support/database.js';
import { frames, framesOf, take, textOf, until } from '../support/sse.js';
import { alice, crash, gate, hang, outline, startWorkers, type WorkersApp } from './support.js';

let during: (run: AguiRun) => unknown;
let ran: string[] = [];
let heard: AguiRunEnded[] = [];
let deliveries = 0;
let onEnded: (ended: AguiRunEnded) => unknown;
const roles = new Map<string, string | null>();

class Echo {
  canAccess({ role }: any) {
    return role !== 'guest';
  }

  async run(run: AguiRun) {
    ran.push(run.text);
    await during(run);
    return `re: ${run.text}`;
  }
}
@AguiAgent({ name: 'echo' })
class Plain extends Echo {}
@AguiAgent({ name: 'line', durable: true, whenBusy: 'enqueue' })
class Line extends Echo {}

@Injectable()
class Listener {
  @OnAguiRunEnded()
  record(ended: AguiRunEnded) {
    heard.push(ended);
  }

  @OnAguiRunEnded()
  async deliver(ended: AguiRunEnded) {
    await onEnded(ended);
  }
}

const providers = [Plain, Line, Listener];
const loadUser = (user: any) => (roles.get(user.id) === null ? null : { ...user, role: roles.get(user.id) });
const later = () => new Date(Date.now() + 3_600_000);
const ASYNC = { headers: { prefer: 'wait=5, Respond-Async' } };
const heardOf = (runId: string) => until(() => heard.find((each) => each.runId === runId));

let app: WorkersApp;
beforeAll(
  async () =>
    (app = await startWorkers({ providers, workers: { loadUser, concurrency: 4, perTenant: 2, maxQueued: 30 } })),
);
afterAll(() => app.close());
beforeEach(() => {
  [ran, heard, deliveries] = [[], [], 0];
  during = onEnded = () => undefined;
  roles.clear();
});

describe('a background run', () => {
  it('is accepted with 202, and can be followed from then on', async () => {
    const [threadId, runId] = [randomUUID(), randomUUID()];
    const at = new Date(Date.now() + 700).toISOString();
    const response = await app.post(
      'echo',
      { threadId, runId, messages: [userMessage('hi')] },
      { ...ASYNC, query: { at } },
    );
    expect([response.status, response.headers.get('preference-applied')]).toEqual([202, 'respond-async']);
    expect(await response.json()).toEqual({ threadId, runId });
    const stream = await frames(await app.fetch(`/threads/${threadId}/runs/${runId}/events`));
    expect(textOf(stream)).toBe('re: hi');
    const [run] = await app.settled(threadId);
    expect(run).toMatchObject({ runId, status: 'completed', attempts: 1 });
    expect(run.startedAt >= at).toBe(true);
    expect(outline((await app.json(`/threads/${threadId}`)).messages)).toEqual(['hi', 're: hi']);
  });

  it('is listed and exported while it waits, and a stop ends it there', async () => {
    const caller = { user: { id: 'carol' } };
    const at = later();
    const { threadId, runId } = await app.workers.start(caller, 'echo', 'Close March', {
      at,
      metadata: { month: '3' },
    });
    const summary = { threadId, status: 'queued', title: 'Close March', metadata: { month: '3' } };
    expect((await app.agui.listThreads(caller, { status: 'queued' })).threads).toMatchObject([summary]);
    expect(await app.agui.getThread(caller, threadId)).toMatchObject({ ...summary, messages: [], turns: [] });
    expect(await app.runsOf(threadId, 'carol')).toMatchObject([
      { runId, status: 'queued', attempts: 0, dueAt: at.toISOString() },
    ]);
    for await (const { runs } of app.agui.export({ userId: 'carol' }))
      expect(runs).toMatchObject([{ messages: [{ content: 'Close March' }] }]);
    expect((await app.fetch(`/threads/${threadId}/runs/${runId}/stop`, { method: 'POST' })).status).toBe(404);

    const following = app.fetch(`/threads/${threadId}/runs/${runId}/events`, { user: 'carol' }).then(frames);
    await setTimeout(100);
    expect([await app.agui.stop(caller, threadId, runId), await app.agui.stop(caller, threadId, runId)]).toEqual([
      true,
      false,
    ]);
    expect((await following).map(({ event }) => event.outcome?.type ?? event.type)).toEqual([
      'RUN_STARTED',
      'cancelled',
    ]);
    expect((await app.agui.getThread(caller, threadId)).status).toBe('cancelled');
    expect(await heardOf(runId)).toMatchObject({ status: 'cancelled', cancelReason: 'stop' });
    expect(ran).toEqual([]);
  });

  it('takes its turn on the thread, behind a request in progress and before a run that is not due', async () => {
    const threadId = randomUUID();
    const first = gate();
    during = ({ text }) => text === 'live' && first.opened;
    const live = app.run('echo', { threadId, messages: [userMessage('live')] });
    await until(() => ran.length);
    const delayed = await app.workers.start(alice, 'echo', 'later', { threadId, at: later() });
    const texts = Array.from({ length: 12 }, (_, n) => `job ${n}`);
    for (const text of texts) await app.workers.start(alice, 'echo', text, { threadId });
    first.open();
    await live;
    await until(() => ran.length === 13);
    await app.agui.stop(alice, threadId, delayed.runId);
    await app.settled(threadId);
    const { messages } = await app.agui.getThread(alice, threadId);
    expect(outline(messages)).toEqual(['live', ...texts].flatMap((text) => [text, `re: ${text}`]));
  });

  it('runs once however often it is sent, and its id cannot be taken while it waits', async () => {
    const ids = { threadId: randomUUID(), runId: 'close-march' };
    const start = (text = 'go') => app.workers.start(alice, 'echo', text, { ...ids, at: new Date(Date.now() + 1000) });
    await Promise.all([start(), start(), start()]);
    await expect(start('other')).rejects.toMatchObject({ code: 'thread_busy' });
    await app.settled(ids.threadId);
    await start();
    expect(await app.settled(ids.threadId)).toHaveLength(1);
    expect(ran).toEqual(['go']);
  });

  it.each([
    [null, 'forbidden'],
    ['guest', 'agent_not_found'],
  ])('fails if its user has become %s since', async (role, code) => {
    roles.set('alice', role);
    const { threadId, runId } = await app.workers.start(alice, 'echo', 'go');
    expect(await app.settled(threadId)).toMatchObject([{ status: 'failed', error: { code } }]);
    expect(await heardOf(runId)).toMatchObject({ user: { id: 'alice' }, status: 'failed', error: { code } });
    expect(ran).toEqual([]);
  });

  it('goes with its thread, and with its user', async () => {
    const dave = { user: { id: 'dave' } };
    const at = new Date(Date.now() + 1500);
    const [deleted, kept] = await Promise.all(
      ['deleted', 'kept'].map((text) => app.workers.start(alice, 'echo', text, { at })),
    );
    await app.workers.start(dave, 'echo', 'erased', { at });
    await app.agui.deleteThread(alice, deleted.threadId);
    await app.agui.erase({ userId: 'dave' });
    await app.settled(kept.threadId);
    await setTimeout(300);
    expect(ran).toEqual(['kept']);
    expect((await app.agui.listThreads(dave)).threads).toEqual([]);
    await expect(app.agui.getThread(alice, deleted.threadId)).rejects.toMatchObject({ code: 'thread_not_found' });
  });

  it.each([
    [{ at: '2030-01-31T09:00:00' }, ASYNC, 'at: expected a time with its zone'],
    [{ at: '2030-01-31T09:00:00Z' }, {}, 'at needs the header'],
  ])('is refused for the query %j', async (query, call, message) => {
    const response = await app.post('echo', { messages: [userMessage('hi')] }, { ...call, query });
    expect([response.status, (await response.json()).message]).toEqual([400, expect.stringContaining(message)]);
  });

  it('is refused by an app without workers', async () => {
    const bare = await startApp({ providers: [Plain] });
    const response = await bare.post('echo', { messages: [userMessage('hi')] }, ASYNC);
    expect(await response.json()).toMatchObject({ statusCode: 400, code: 'background_unsupported' });
    await bare.close();
  });

  it('waits on a replica that does no work, and survives it', async () => {
    const database = freshDatabase();
    const front = await startWorkers({ providers, database, workers: { work: false } });
    const { threadId } = await front.workers.start(alice, 'echo', 'go');
    await setTimeout(200);
    const { queue } = await front.agui.health();
    await front.close();
    expect([ran, queue!.depth, queue!.oldestMs >= 200]).toEqual([[], 1, true]);
    const worker = await startWorkers({ providers, database });
    expect(await worker.settled(threadId)).toMatchObject([{ status: 'completed' }]);
    await worker.close();
  });
});

describe('the limits', () => {
  it("keep long queues from starving another tenant's run, and a full one gets 429", async () => {
    const slow = gate();
    during = ({ user }) => user.tenant !== 'small' && slow.opened.then(() => setTimeout(30));
    const start = (tenant: string) => app.workers.start({ user: { id: 'u', tenant } }, 'echo', tenant);
    for (let n = 0; n < 2; n++) await start('big');
    await until(() => ran.length === 2);
    for (let n = 0; n < 30; n++) await start('big');
    await expect(start('big')).rejects.toMatchObject({ code: 'queue_full', status: 429 });
    expect(ran).toEqual(['big', 'big']);
    for (let n = 0; n < 20; n++) await start('large');
    await until(() => ran.length === 4);
    await start('small');
    await setTimeout(200);
    expect(ran).toHaveLength(4);
    slow.open();
    await until(() => ran.length === 53);
    expect(ran.indexOf('small')).toBeLessThan(14);
    expect((await app.agui.listThreads({ user: { id: 'u', tenant: 'big' } }, { limit: 100 })).threads).toHaveLength(32);
  });
});

describe("whenBusy: 'enqueue' on a durable agent", () => {
  it('queues the request, which then follows its run', async () => {
    const threadId = randomUUID();
    const first = gate();
    during = ({ text }) => text === 'one' && first.opened;
    const send = (text: string, signal?: AbortSignal) =>
      app.run('line', { threadId, messages: [userMessage(text)] }, { signal });
    const statuses = async () => (await app.runsOf(threadId)).map(({ status }) => status).join();
    const one = send('one');
    await until(() => ran.length);
    const two = send('two');
    await until(async () => (await statuses()) === 'running,queued');
    const leaving = new AbortController();
    const three = send('three', leaving.signal).catch(() => undefined);
    await until(async () => (await statuses()) === 'running,queued,queued');
    leaving.abort();
    await until(async () => (await statuses()) === 'running,queued,cancelled');
    first.open();
    expect((await Promise.all([one, two])).map(textOf)).toEqual(['re: one', 're: two']);
    await three;
    expect(ran).toEqual(['one', 'two']);
  });
});

describe('@OnAguiRunEnded', () => {
  it('hears of an ordinary run after its commit, with what it waits for', async () => {
    during = (run) => run.ask({ message: 'Which month?', responseSchema: { type: 'string' } });
    const stored = new Map<string, string>();
    onEnded = async ({ user, threadId }) => stored.set(threadId, (await app.agui.getThread({ user }, threadId)).status);
    roles.set('alice', 'clerk');
    const [{ threadId, runId }] = await app.run('echo', { messages: [userMessage('hi')] });
    expect(await heardOf(runId)).toMatchObject({
      user: { id: 'alice', role: 'clerk' },
      threadId,
      agent: 'echo',
      status: 'interrupted',
      interrupts: [{ message: 'Which month?' }],
    });
    expect(await until(() => stored.get(threadId))).toBe('interrupted');
  });

  it('hears of a lost run', async () => {
    during = (run) => (crash(run.threadId), hang(run.signal));
    const [{ event }] = await take(framesOf(await app.post('echo', { messages: [userMessage('hi')] })));
    expect(await heardOf(event.runId)).toMatchObject({ status: 'failed', error: { code: 'run_lost' } });
  });

  it('calls a handler that throws again, and not the others', async () => {
    const runId = randomUUID();
    onEnded = (ended) => ended.runId === runId && ++deliveries < 2 && Promise.reject(new Error('The hook is down'));
    await app.workers.start(alice, 'echo', 'go', { runId });
    await until(() => deliveries === 2);
    expect(heard.filter((each) => each.runId === runId)).toHaveLength(1);
  });
});
