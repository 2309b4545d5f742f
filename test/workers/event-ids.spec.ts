import { AguiAgent, type AguiRun } from 'nestjs-agui';
import { PostgresJournalStore } from 'nestjs-agui/store';
import { jest } from '@jest/globals';
import { frames } from '../support/sse.js';
import { alice, crash, hang, startWorkers } from './support.js';

@AguiAgent({ name: 'job', durable: true })
class Job {
  async *run(run: AguiRun) {
    yield `Attempt ${run.attempt}.`;
    if (run.attempt === 1) crash(run.threadId);
    if (run.attempt < 3) await hang(run.signal);
  }
}

it('does not reuse the event ids of an attempt that stored nothing', async () => {
  const { append } = PostgresJournalStore.prototype;
  let lastUnstored = Infinity;
  jest.spyOn(PostgresJournalStore.prototype, 'append').mockImplementation(async function (this: any, ...args) {
    if (!args[1].events[0]?.includes('"attempt":2')) return append.apply(this, args);
    lastUnstored = args[1].lastEvent;
    return false;
  });
  const app = await startWorkers({ providers: [Job] });
  try {
    const { threadId, runId } = await app.workers.start(alice, 'job', 'go');
    expect(await app.settled(threadId)).toMatchObject([{ status: 'completed', attempts: 3 }]);
    const stream = await frames(await app.fetch(`/threads/${threadId}/runs/${runId}/events`));
    expect(stream.find(({ event }) => event.type === 'STATE_SNAPSHOT')!.id).toBeGreaterThan(lastUnstored + 1000);
  } finally {
    await app.close();
  }
});
