import { AguiAgent, type AguiRun } from 'nestjs-agui';
import { AguiConversation } from 'nestjs-agui/client';
import { until } from '../support/sse.js';
import { alice, crash, gate, hang, outline, startWorkers, type WorkersApp } from './support.js';

let finish = gate();

@AguiAgent({ name: 'job', durable: true })
class Job {
  async *run(run: AguiRun) {
    yield `Attempt ${run.attempt}.`;
    if (run.text === 'block') await finish.opened;
    if (run.text === 'crash' && run.attempt === 1) await hang(run.signal);
  }
}

let app: WorkersApp;
beforeAll(async () => (app = await startWorkers({ providers: [Job], workers: { concurrency: 1 } })));
afterAll(() => app.close());
beforeEach(() => void (finish = gate()));

const chatFor = (threadId?: string, fetch?: typeof globalThis.fetch) =>
  new AguiConversation({ url: app.url, agent: 'job', threadId, fetch, headers: { authorization: 'Bearer alice' } });
const shown = (chat: AguiConversation) => outline(chat.getSnapshot().messages);

it('says that a run is queued, and shows it without being asked once it has begun', async () => {
  const blocking = await app.workers.start(alice, 'job', 'block');
  await until(async () => (await app.runsOf(blocking.threadId))[0].status === 'running');
  const chat = chatFor((await app.workers.start(alice, 'job', 'report')).threadId);
  const close = chat.open();
  await until(() => chat.getSnapshot().status !== 'loading');
  expect(chat.getSnapshot()).toMatchObject({ status: 'idle', queued: true, messages: [] });

  finish.open();
  await until(() => chat.getSnapshot().turns[0]?.status === 'completed').finally(close);
  expect([shown(chat), chat.getSnapshot().queued]).toEqual([['report', 'Attempt 1.'], false]);
});

it('goes on looking for a queued run after the network was away', async () => {
  const blocking = await app.workers.start(alice, 'job', 'block');
  await until(async () => (await app.runsOf(blocking.threadId))[0].status === 'running');
  let isOffline = false;
  const network = (url, init) => (isOffline ? Promise.reject(new TypeError('offline')) : fetch(url, init));
  const chat = chatFor((await app.workers.start(alice, 'job', 'report')).threadId, network);
  const close = chat.open();
  await until(() => chat.getSnapshot().queued);
  isOffline = true;
  expect(await chat.refresh()).toBe(false);

  isOffline = false;
  finish.open();
  await until(() => chat.getSnapshot().turns[0]?.status === 'completed').finally(close);
  expect([shown(chat), chat.getSnapshot().error]).toEqual([['report', 'Attempt 1.'], undefined]);
});

it('shows only the attempt that counts of a run that was continued', async () => {
  const chat = chatFor();
  await chat.send('crash');
  await until(() => shown(chat).includes('Attempt 1.'));
  crash(chat.threadId);
  await until(() => chat.getSnapshot().status === 'idle');
  expect([shown(chat), chat.getSnapshot().error]).toEqual([['crash', 'Attempt 2.'], undefined]);
});
