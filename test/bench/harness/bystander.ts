import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { isMainThread, parentPort, Worker, workerData } from 'node:worker_threads';
import { Thread } from './client.js';
import type { Server } from './servers.js';

const PAUSE_MS = 50;

/**
 * The times of the short turns that another user takes, one after another, during the work. That user has a thread of
 * execution of their own, so that the client of the work does not delay them.
 */
export async function turnsDuring({ origin }: Server, work: () => Promise<unknown>): Promise<number[]> {
  const worker = new Worker(new URL(import.meta.url), { workerData: origin });
  try {
    await once(worker, 'message');
    const finish = () => worker.postMessage('finish');
    const [[times]] = await Promise.all([once(worker, 'message'), work().then(finish)]);
    return times;
  } finally {
    await worker.terminate();
  }
}

if (!isMainThread) {
  const server: Server = { origin: workerData, programs: [], runPath: (agent) => `/agui/${agent}` };
  const turn = () => new Thread(server, 'bystander').turn(20);
  const work = { isOver: false };
  await turn();
  parentPort!.on('message', () => (work.isOver = true)).postMessage('ready');
  const times: number[] = [];
  do {
    const start = performance.now();
    await turn();
    times.push(performance.now() - start);
    await sleep(PAUSE_MS);
  } while (!work.isOver);
  parentPort!.postMessage(times);
}
