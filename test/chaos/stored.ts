import 'reflect-metadata';
import { text } from 'node:stream/consumers';
import { NestFactory } from '@nestjs/core';
import { AguiModule } from 'nestjs-agui';
import { Database, SessionRepository, type RunRef } from 'nestjs-agui/store';
import type { Frame } from '../support/sse.js';
import type { Thread } from './evidence.js';

/** The store of an app that is never started, so that it recovers no run which the replicas have left stuck. */
export async function openStore(url: string) {
  const module = AguiModule.forRoot({ authoriser: { authorise: () => null }, database: { url } });
  const app = await NestFactory.create(module, { logger: ['error'] });
  return { store: app.get(SessionRepository), sql: app.get(Database).sql };
}

export type Stored = Awaited<ReturnType<typeof readThread>>;

/** Every run of a thread with its events, those that never left the queue, and every interrupt. */
export async function readThread({ store, sql }: Awaited<ReturnType<typeof openStore>>, { user, threadId }: Thread) {
  const key = { tenant: '', userId: user, threadId };
  const [summary, loaded] = await Promise.all([store.threads.find(key), store.runs.load(key)]);
  if (!summary || !loaded) return { runs: [], unbegun: [], interrupts: [] };
  const { interrupts } = loaded;
  const summaries = await store.runs.list(summary.head);
  const runs = await Promise.all(
    // A thread that a job created starts with an entry that is no run.
    loaded.runs
      .filter(({ runId }) => runId)
      .map(async (run) => {
        const { startedAt, finishedAt, attempts } = summaries.find(({ seq }) => seq === run.seq)!;
        // A long reply is stored as a blob, with an excerpt in its row.
        for (const message of run.output?.messages ?? []) {
          const [value] = (message as { blobs?: { blob: string }[] }).blobs ?? [];
          if (value) message.content = await text(store.blobBytes.get(value.blob));
        }
        return {
          ...run,
          startedAt,
          finishedAt,
          attempts,
          // A durable run's ids jump, and its followers are compared with its messages.
          journal:
            run.agent === 'durable' ? [] : await readJournal(store, { ...summary.head, seq: run.seq, uid: run.uid }),
        };
      }),
  );
  const unbegun = await sql.query<{ uid: string; runId: string; status: string }>(
    'SELECT uid, run_id AS "runId", status FROM agui_queued_runs WHERE thread = $1',
    [loaded.threadPk],
  );
  return { runs, unbegun, interrupts, createdAt: new Date(summary.createdAt) };
}

async function readJournal(store: SessionRepository, run: RunRef) {
  const frames: Frame[] = [];
  for (;;) {
    const { chunks, closing } = (await store.journal.read(run, frames.length))!;
    if (!chunks.length) return closing ? [...frames, { id: closing.lastEvent, event: closing.event }] : frames;
    for (const { lastEvent, events } of chunks) {
      for (const [index, json] of events.entries()) {
        const id = lastEvent - events.length + index + 1;
        frames[id - 1] = { id, event: JSON.parse(json) };
      }
    }
  }
}
