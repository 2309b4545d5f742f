import { createHash } from 'node:crypto';
import type { NewRun } from '../../src/sessions/run.store.js';
import {
  approval,
  begin,
  chunk,
  closing,
  complete,
  firstRun,
  runAfter,
  said,
  type TestStore,
} from '../store/support.js';

/** A thread with `text` in every payload and in every name of an entry. Its second run is running. */
export async function fullThread(store: TestStore, text: string, changes: Partial<NewRun> = {}) {
  const input = { messages: [said(text)], requestDigest: text };
  const state = { digest: sha256(text), json: JSON.stringify(text) };
  const first = await complete(store, firstRun({ title: text, input, state, ...changes }), {
    output: { messages: [], result: text },
    native: text,
    chunk: chunk(1, text),
    closing: closing({ result: text }),
    raised: [approval(text)],
  });
  const answer = { status: 'resolved' as const, payload: text };
  const run = await begin(store, runAfter(first, { interrupts: [{ seq: 1, ordinal: 0, status: 'approved', answer }] }));
  await store.threads.putRecords(run.lease, [[`notes/${sha256(text)}/1`, text]]);
  return { ...run, first, state };
}

export type FullThread = Awaited<ReturnType<typeof fullThread>>;

/** One read for each kind of payload. */
export function readsOf(store: TestStore, { key, first: { lease }, state }: FullThread) {
  return {
    title: async () => (await store.threads.find(key))!.title,
    runs: async () => (await store.runs.load(key))!.runs.map(({ size: _size, ...run }) => run),
    interrupts: () => store.threads.interrupts(lease, [1]),
    journal: () => store.journal.read(lease, 0),
    state: () => store.threads.readState(lease, state.digest),
    records: () => store.threads.listRecords(lease, ['notes/']),
  };
}

export function readThread(store: TestStore, thread: FullThread) {
  return Promise.all(Object.values(readsOf(store, thread)).map((read) => read()));
}

export const sha256 = (text: string) => createHash('sha256').update(text).digest('base64url');

/** Every row of every table in the store's schema. */
export async function dump(sql: TestStore['sql']): Promise<string> {
  const tables = await sql(
    `SELECT oid::regclass AS name FROM pg_class WHERE relkind = 'r' AND relnamespace =
      (SELECT relnamespace FROM pg_class WHERE oid = '$agui_threads'::regclass) ORDER BY relname`,
  );
  const lines: string[] = [];
  for (const { name } of tables) {
    const rows = await sql(`SELECT row_to_json(r)::text AS line FROM ${name} r ORDER BY 1`);
    lines.push(...rows.map(({ line }) => `${name} ${line}`));
  }
  return lines.join('\n');
}

/** The labels of the keys that a dump's values are encrypted with, without their fingerprints. */
export const keysIn = (dumped: string) => [...new Set(dumped.match(/(?<=\\u0001aes:)[\w-]+/g))].sort();
