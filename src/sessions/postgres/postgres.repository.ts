import type { OnApplicationShutdown } from '@nestjs/common';
import type { RunSummary, UsageQuery, UsageRow } from '../../protocol/views.js';
import {
  SessionRepository,
  type AbandonedRun,
  type EndedRun,
  type JournalRead,
  type NewRun,
  type OwnerFilter,
  type StoredThread,
  type ThreadFilter,
} from '../session.repository.js';
import type { JournalChunk, Lease, Position, RunRef, StoredRun, ThreadKey, ThreadOwner } from '../stored.js';
import type { Database } from './database.js';
import { JournalQueries } from './journal-queries.js';
import { OwnerQueries } from './owner-queries.js';
import { RunWriter } from './run-writer.js';
import { ThreadQueries } from './thread-queries.js';

export class PostgresRepository extends SessionRepository implements OnApplicationShutdown {
  private readonly writer: RunWriter;
  private readonly journal: JournalQueries;
  private readonly threads: ThreadQueries;
  private readonly owners: OwnerQueries;

  constructor(
    private readonly database: Database,
    leaseMs: number,
  ) {
    super();
    this.writer = new RunWriter(database.sql, leaseMs);
    this.journal = new JournalQueries(database.sql);
    this.threads = new ThreadQueries(database.sql);
    this.owners = new OwnerQueries(database.sql);
  }

  onApplicationShutdown(): Promise<void> {
    return this.database.close();
  }

  loadRuns(key: ThreadKey, known?: RunRef): Promise<{ thread: string; runs: StoredRun[] } | undefined> {
    return this.threads.loadRuns(key, known);
  }

  async begin(run: NewRun): Promise<string | undefined> {
    const [begun] = await this.writer.begin.run(run);
    return begun?.thread;
  }

  async append(lease: Lease, chunk: JournalChunk): Promise<boolean> {
    return this.written(lease, await this.writer.append.run({ lease, chunk }));
  }

  async renew(lease: Lease): Promise<boolean> {
    return (await this.writer.renew.run({ lease })).length > 0;
  }

  async finish(run: EndedRun): Promise<boolean> {
    return this.written(run.lease, await this.writer.finish.run(run)) || this.writer.wasFinished(run.lease);
  }

  async readState(thread: string, key: string): Promise<string | undefined> {
    const { sql } = this.database;
    const text = `SELECT value::text FROM ${sql.prefix}agui_states WHERE thread = $1 AND key = $2`;
    const [state] = await sql.query<{ value: string }>(text, [thread, key]);
    return state?.value;
  }

  async listRecords(thread: string, prefixes: string[]): Promise<[string, string][]> {
    const { sql } = this.database;
    const rows = await sql.query<{ key: string; value: string }>(
      `SELECT DISTINCT ON (r.key) r.key, r.value FROM unnest($2::text[]) AS prefix, LATERAL (
        SELECT key, value FROM ${sql.prefix}agui_records
        WHERE thread = $1 AND key >= prefix AND key < prefix || chr(1114111) OFFSET 0
      ) r ORDER BY r.key`,
      [thread, prefixes],
    );
    return rows.map(({ key, value }) => [key, value]);
  }

  putRecords(lease: Lease, entries: [string, string | null][]): Promise<boolean> {
    return this.writer.putRecords(lease, entries);
  }

  readJournal(run: RunRef, after: number): Promise<JournalRead | undefined> {
    return this.journal.read(run, after);
  }

  async requestStop(run: RunRef): Promise<boolean> {
    const requested = await this.journal.requestStop(run);
    if (requested) this.database.wakeups.send(run.thread);
    return requested;
  }

  stopRequests(): Promise<string[]> {
    return this.journal.stopRequests();
  }

  onWake(listener: (thread: string) => void): void {
    this.database.wakeups.subscribe(listener);
  }

  claimAbandoned(): Promise<AbandonedRun[]> {
    return this.writer.claimAbandoned();
  }

  expireJournal(olderThanMs: number): Promise<boolean> {
    return this.journal.expire(olderThanMs);
  }

  findThread(key: ThreadKey): Promise<StoredThread | undefined> {
    return this.threads.findThread(key);
  }

  listThreads(owner: ThreadOwner, filter: ThreadFilter): Promise<StoredThread[]> {
    return this.threads.listThreads(owner, filter);
  }

  updateThread(key: ThreadKey, changes: { title?: string; archived?: boolean }): Promise<StoredThread | undefined> {
    return this.threads.updateThread(key, changes);
  }

  deleteThread(key: ThreadKey): Promise<boolean> {
    return this.threads.deleteThread(key);
  }

  readBranch(thread: string, from: Position, messages?: number): Promise<StoredRun[]> {
    return this.threads.readBranch(thread, from, messages);
  }

  findRun(key: ThreadKey, runId?: string): Promise<(RunRef & { running: boolean }) | undefined> {
    return this.threads.findRun(key, runId);
  }

  listRuns(thread: string): Promise<RunSummary[]> {
    return this.threads.listRuns(thread);
  }

  keysOf(owners: OwnerFilter, after?: ThreadKey): Promise<ThreadKey[]> {
    return this.owners.keysOf(owners, after);
  }

  runningOf(owners: OwnerFilter): Promise<RunRef[]> {
    return this.owners.runningOf(owners);
  }

  erase(owners: OwnerFilter): Promise<number> {
    return this.owners.erase(owners);
  }

  expireThreads(idleMs: number): Promise<boolean> {
    return this.owners.expireThreads(idleMs);
  }

  usage(query: UsageQuery): Promise<UsageRow[]> {
    return this.owners.usage(query);
  }

  async ping(): Promise<void> {
    await this.database.sql.query('SELECT');
  }

  private written(lease: Lease, [held]: { watched: boolean }[]): boolean {
    if (held?.watched) this.database.wakeups.send(lease.thread);
    return held !== undefined;
  }
}
