import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { prompt } from '../servers/script.js';
import { repeat, Thread } from './client.js';
import { memoryOf, type Server } from './servers.js';

const HOUR_MS = 3_600_000;

/** Opens runs that then wait for their first token. Memory is in kB per stream. */
export async function holdStreams(server: Server, count: number) {
  await repeat(1000, 50, () => new Thread(server).turn(20));
  const before = await memoryOf(server);
  const streams = await repeat(count, 50, async (): Promise<IncomingMessage> => {
    const response = await new Thread(server).post('scripted', prompt(1, HOUR_MS));
    await once(response, 'data');
    // The server is stopped under them in the end.
    return response.on('error', () => undefined);
  });
  await sleep(1000);
  const after = await memoryOf(server);
  const perStream = (field: 'rss' | 'heapUsed') => (after[field] - before[field]) / count / 1000;
  return { streams, rss: perStream('rss'), heap: perStream('heapUsed'), totalRssMb: after.rss / 1e6 };
}
