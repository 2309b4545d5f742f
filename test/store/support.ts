import 'reflect-metadata';
import { randomUUID } from 'node:crypto';
import { AguiSettings, DatabaseOptions } from '../../src/config/options.js';
import { Database } from '../../src/sessions/postgres/database.js';
import { PostgresRepository } from '../../src/sessions/postgres/postgres.repository.js';
import type { UsageRecord } from '../../src/sessions/usage.store.js';
import type { EndedRun, NewRun } from '../../src/sessions/run.store.js';
import type { SessionRepository } from '../../src/sessions/session.repository.js';
import { ownerOf } from '../../src/sessions/stored.js';
import type { TestDatabase } from '../support/database.js';

/** Runs a statement in which `$agui_` starts a table's name. */
export const sqlOf =
  ({ sql }: Database) =>
  (text: string, values: unknown[] = []) =>
    sql.queryUnprepared<any>(text.replaceAll('$agui_', `${sql.prefix}agui_`), values);

export async function openStore(options: TestDatabase, encryption?: AguiSettings['encryption']) {
  const settings = new AguiSettings();
  settings.timing.leaseMs = 600_000;
  const database = await Database.open(Object.assign(new DatabaseOptions(), options), encryption);
  await database.keys.register();
  const store = new PostgresRepository(database, settings);
  return Object.assign(store, { sql: sqlOf(database), close: () => store.onApplicationShutdown() });
}

export type TestStore = Awaited<ReturnType<typeof openStore>>;

/** Text that Postgres, its JSON operators, its array syntax or a batch would each trip over. */
export const AWKWARD = '\x01json:a\0b\x1e\ud800 \\u0000 \\\0 ~0~1~2 "{,}" \n é😀';

export const newKey = (owner = {}) => ({ tenant: randomUUID(), userId: 'ann', threadId: randomUUID(), ...owner });
export const said = (content: string) => ({ id: randomUUID(), role: 'user' as const, content });
export const chunk = (lastEvent: number, ...texts: string[]) => ({
  lastEvent,
  events: texts.map((delta) => JSON.stringify({ delta })),
});
export const approval = (id: string) => ({
  interrupt: { id, reason: 'tool_call', toolCallId: 'call' },
  agent: 'agent',
  continuation: { kind: 'tool' as const, toolName: 'pay', args: { to: id } },
});

export function firstRun(changes: Partial<NewRun> = {}): NewRun {
  const { key = newKey() } = changes;
  return {
    key,
    lease: { threadPk: randomUUID(), owner: ownerOf(key), seq: 1, uid: randomUUID(), token: randomUUID() },
    runId: 'run-1',
    agent: 'agent',
    input: { messages: [said('hi')], requestDigest: 'digest' },
    interrupts: [],
    ...changes,
  };
}

export function runAfter({ key, lease }: Pick<NewRun, 'key' | 'lease'>, changes: Partial<NewRun> = {}): NewRun {
  const seq = lease.seq + 1;
  return firstRun({
    key,
    lease: { ...lease, seq, uid: randomUUID(), token: randomUUID() },
    headUid: lease.uid,
    runId: `run-${seq}`,
    parent: { seq: lease.seq },
    ...changes,
  });
}

export function ending({ lease }: Pick<NewRun, 'lease'>, changes: Partial<EndedRun> = {}): EndedRun {
  return {
    lease,
    status: 'completed',
    output: { messages: [{ id: randomUUID(), role: 'assistant', content: 'hello' }] },
    closing: closing(),
    raised: [],
    ...changes,
  };
}

export function used(totalTokens: number, changes: Partial<UsageRecord> = {}): UsageRecord {
  const parts = { outputTokens: 0, cachedInputTokens: 0, cacheWriteInputTokens: 0, reasoningTokens: 0 };
  const names = { provider: '', model: '' };
  return { id: randomUUID(), estimated: false, ...names, inputTokens: totalTokens, totalTokens, ...parts, ...changes };
}

export function closing(fields = {}): EndedRun['closing'] {
  return { lastEvent: 9, event: { type: 'RUN_FINISHED', threadId: 't', runId: 'r', ...fields } as any };
}

export async function begin(store: SessionRepository, run = firstRun()) {
  expect(await store.runs.begin(run)).toBe(true);
  return run;
}

export async function complete(store: SessionRepository, run = firstRun(), changes: Partial<EndedRun> = {}) {
  expect(await store.runs.finish(ending(await begin(store, run), changes))).toBe(true);
  return run;
}

export async function until(done: () => unknown) {
  while (!(await done())) await new Promise((resolve) => setTimeout(resolve, 20));
}

/** How many rows of the thread are left, in all tables. */
export async function rowsOf(store: TestStore, { lease }: NewRun) {
  const tables = ['runs', 'events', 'states', 'records', 'interrupts', 'deletions'];
  const rows = tables.map((table) => `SELECT FROM $agui_${table} WHERE thread = $1`).join(' UNION ALL ');
  return (await store.sql(rows, [lease.threadPk])).length;
}
