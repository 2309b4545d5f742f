import assert from 'node:assert/strict';
import type { IncomingMessage } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { turnsDuring } from '../harness/bystander.js';
import { repeat, Thread } from '../harness/client.js';
import { chosen, median, table } from '../harness/measure.js';
import type { Postgres } from '../harness/postgres.js';
import { cleanUp } from '../harness/processes.js';
import { startOurs } from '../harness/servers.js';
import { prompt } from '../servers/script.js';
import { attach, send, upload } from './attachments.js';

const start = (postgres?: Postgres) =>
  startOurs({ server: 'heavy', postgres, env: { NODE_OPTIONS: '--max-old-space-size=512' } });

async function assertEnds(response: IncomingMessage, ending = 'RUN_FINISHED') {
  let tail = '';
  for await (const chunk of response) tail = (tail + (chunk as Buffer).subarray(-1000).toString()).slice(-1000);
  assert.ok(tail.includes(ending), tail);
}

async function until(isDone: () => Promise<unknown>) {
  while (!(await isDone())) await sleep(250);
}

/** Each prepares its thread, and resolves to the heavy work. */
const CASES: Record<string, (thread: Thread, postgres: Postgres) => Promise<() => Promise<unknown>>> = {
  async '20 bodies of 40 MB at once'({ server }) {
    const context = [{ description: '', value: 'a line\n'.repeat(5e6) }];
    const post = () =>
      new Thread(server, 'heavy').post('scripted', prompt(20), { context }).then(assertEnds, (error: Error) => {
        assert.match(error.message, /too_many_bytes/);
      });
    return () => repeat(20, 20, post);
  },
  async '"hi" on a thread with 40 documents of 20 MB'(thread) {
    const sources = [await upload(thread), await upload(thread)];
    await repeat(40, 1, (index) => send(thread.forget(), sources[index % 2]));
    return () => repeat(10, 1, () => thread.forget().turn(20));
  },
  async '40 photos of 3 MB, fetched at once'(thread) {
    const ids = await repeat(40, 1, () => attach(thread.forget(), 3e6).then(() => (thread.messages[0] as any).id));
    const fetch = async (index: number) => buffer(await thread.open(`${thread.path}/attachments/${ids[index]}/1`));
    return () => repeat(40, 40, async (index) => assert.equal((await fetch(index)).length, 3e6));
  },
  'A 9 MB result, and 80 replays of it': async (thread) => async () => {
    await assertEnds(await thread.post('result', 'Read.'));
    await repeat(80, 80, async () => assertEnds(await thread.open(`${thread.path}/runs/${thread.runId}/events`)));
  },
  'A run that yields for ever': async (thread) => async () =>
    assertEnds(await thread.post('endless', 'Go.'), 'limit_exceeded'),
  '100 rewrites of a 4 MB state': async (thread) => async () => assertEnds(await thread.post('rewrites', '100')),
  async 'Recovering 150 such rewrites after a kill'({ server }, postgres) {
    const doomed = await start(postgres);
    const thread = new Thread(doomed);
    (await thread.post('rewrites', '150, then hang')).on('error', () => {}).resume();
    await until(async () => (await postgres.query('SELECT FROM agui_events WHERE last_event > 150')).length);
    doomed.programs[0].child.kill('SIGKILL');
    thread.server = server;
    return () => until(async () => (await thread.json(`${thread.path}/runs`)).runs[0].error?.code === 'run_lost');
  },
};

/** What one user's heavy work does to the short turns of another, on a replica with a 512 MB heap. */
export async function fairness() {
  const row = table("Another user's turn, ms", 'Usually', 'Median meanwhile', 'Slowest', 'Turns');
  for (const [name, prepare] of chosen(CASES)) {
    const server = await start();
    const usual = await turnsDuring(server, () => sleep(1500));
    const times = await turnsDuring(server, await prepare(new Thread(server), server.postgres));
    row(name, median(usual), median(times), Math.max(...times), times.length);
    await cleanUp();
  }
}
