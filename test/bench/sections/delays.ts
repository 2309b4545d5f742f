import assert from 'node:assert/strict';
import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { readRun, type Thread } from '../harness/client.js';
import { chosen, compare, median, percentile, table } from '../harness/measure.js';
import { startOurs, type Server } from '../harness/servers.js';
import { compareOn, onNewThreads } from '../harness/workloads.js';
import { clockMs, FRAMING_EVENTS, prompt } from '../servers/script.js';

const GAP_MS = 20;

/** For each delta of the `clock` agent, the time from its making to its arrival. */
async function delaysOf(response: IncomingMessage, deltas: number) {
  const delays: number[] = [];
  let rest = '';
  const read = readRun(response, deltas + FRAMING_EVENTS);
  response.on('data', (chunk: string) => {
    const now = clockMs();
    const frames = (rest + chunk).split('\n\n');
    rest = frames.pop()!;
    for (const [, madeAt] of frames.join().matchAll(/"delta":"([\d.]+) "/g)) delays.push(now - Number(madeAt));
  });
  await read;
  assert.equal(delays.length, deltas);
  return delays;
}

/** What sharing writes saves, and what it costs in time. */
export async function delays() {
  const servers = await Promise.all([startOurs({ env: { DELTA_WAIT_MS: '0' } }), startOurs()]);
  const row = table('Paced, ms', 'CPU per run', 'First token, median', 'Later deltas, median', '99th percentile');
  for (const [name, streams] of chosen({ '200 streams': 200, '10 streams': 10 })) {
    const job = async (thread: Thread) => delaysOf(await thread.post('clock', prompt(200, GAP_MS)), 200);
    const costs = await compareOn(servers, onNewThreads(streams, streams, job));
    for (const [index, { cpuMs, results }] of costs.entries()) {
      const later = results.flatMap((each) => each.slice(1));
      const first = median(results.map(([delay]) => delay));
      row(
        `${name}, ${index ? 'by default' : '`deltaWaitMs: 0`'}`,
        cpuMs,
        first,
        median(later),
        percentile(later, 0.99),
      );
    }
  }
}

/** The time from the making of a run's first token to its arrival at a follower. */
export async function followers() {
  const worker = await startOurs({ env: { WORKERS: 'work' } });
  const other = await startOurs({ env: { WORKERS: 'none' }, postgres: worker.postgres });
  const programs = [...new Set([...worker.programs, ...other.programs])];
  const follow = async (thread: Thread, server: Server) =>
    (await delaysOf(await thread.open(`${thread.path}/runs/${thread.runId}/events`, {}, server), 50))[0];
  const live = (server: Server) => async (thread: Thread) => {
    const own = await thread.post('clock', prompt(50, GAP_MS));
    return (await Promise.all([follow(thread, server), readRun(own, 50 + FRAMING_EVENTS)]))[0];
  };
  const queued = async (thread: Thread) => {
    thread.server = other;
    await once((await thread.post('clock', prompt(50, GAP_MS), {}, { prefer: 'respond-async' })).resume(), 'end');
    return follow(thread, other);
  };
  const jobs = { 'On its replica': live(worker), 'On another': live(other), 'On another, from the queue': queued };

  const row = table('A followed run of 50 deltas, ms', 'CPU per run', 'First token, median', '95th percentile');
  for (const [name, job] of chosen(jobs)) {
    // Spread out, so that runs meet every phase of the replicas' timers.
    const spread = onNewThreads(30, 10, (thread) => sleep(Math.random() * 250).then(() => job(thread)));
    const [{ cpuMs, results }] = await compare({ ...spread(worker), programs });
    row(name, cpuMs, median(results), percentile(results, 0.95));
  }
}
