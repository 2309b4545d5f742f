import { Any, type SelectQueryBuilder } from 'typeorm';
import type { RunStatus } from '../../protocol/views.js';
import type { PayloadCodec } from '../payload-codec.js';
import type { StoredInterrupt } from '../stored-interrupt.js';
import type { Lease, StoredThread, ThreadKey, ThreadOwner } from '../stored.js';
import type { OwnerFilter, ThreadFilter, ThreadStore } from '../thread.store.js';
import type { Database } from './database.js';
import { InterruptEntity, RunEntity, StateEntity, ThreadEntity, type ThreadRow } from './entities.js';
import { HOLDS_LEASE, leaseValues } from './leases.js';
import { ownedBy, toInterrupt } from './rows.js';
import { ThreadDeleter } from './thread-deleter.js';

const KEYS_PER_PAGE = 100;

function newestFirst(a: StoredThread, b: StoredThread): number {
  return a.updatedAt + a.head.threadPk < b.updatedAt + b.head.threadPk ? 1 : -1;
}

export class PostgresThreadStore implements ThreadStore {
  private readonly deleter: ThreadDeleter;

  constructor(
    private readonly database: Database,
    private readonly codec: PayloadCodec,
  ) {
    this.deleter = new ThreadDeleter(database);
  }

  async find({ tenant, userId, threadId }: ThreadKey): Promise<StoredThread | undefined> {
    const [thread] = await this.summaries(this.threads().where({ tenant, userId, threadId }));
    return thread;
  }

  async list({ tenant, userId }: ThreadOwner, filter: ThreadFilter): Promise<StoredThread[]> {
    const { agent, limit, before } = filter;
    // The index is in order only within one value of `archived`, so each value has its own query.
    const pages = await Promise.all(
      filter.archived.map((archived) => {
        const query = this.threads().where({ tenant, userId, archived, ...(agent !== undefined && { agent }) });
        if (before) query.andWhere('(thread.updatedAt, thread.id) < (:updatedAt, :threadPk)', before);
        return this.summaries(query.orderBy({ 'thread.updatedAt': 'DESC', 'thread.id': 'DESC' }).limit(limit));
      }),
    );
    // A thread that was archived meanwhile can be on both pages.
    const distinct = new Map(pages.flat().map((thread) => [thread.threadId, thread]));
    return [...distinct.values()].sort(newestFirst).slice(0, limit);
  }

  async update(key: ThreadKey, changes: { title?: string; archived?: boolean }): Promise<StoredThread | undefined> {
    const { tenant, userId, threadId } = key;
    const { title, archived } = changes;
    if (title !== undefined || archived !== undefined) {
      const values = { title: this.codec.encode(title), archived };
      await this.database.entities.update(ThreadEntity, { tenant, userId, threadId }, values);
    }
    return this.find(key);
  }

  async keys(owners: OwnerFilter, after?: ThreadKey): Promise<ThreadKey[]> {
    const query = this.threads().where(ownedBy(owners));
    if (after) query.andWhere('(thread.userId, thread.threadId) > (:userId, :threadId)', after);
    const rows = await query
      .orderBy({ 'thread.userId': 'ASC', 'thread.threadId': 'ASC' })
      .limit(KEYS_PER_PAGE)
      .getMany();
    return rows.map(({ tenant, userId, threadId }) => ({ tenant, userId, threadId }));
  }

  async interrupts(threadPk: string, seqs: number[]): Promise<StoredInterrupt[]> {
    const rows = await this.database.entities.find(InterruptEntity, {
      where: [
        { thread: threadPk, seq: Any(seqs) },
        { thread: threadPk, resumedBy: Any(seqs) },
        { thread: threadPk, status: 'pending' },
      ],
      order: { seq: 'ASC', ordinal: 'ASC' },
    });
    return rows.map((row) => toInterrupt(row, this.codec));
  }

  async readState(threadPk: string, digest: string): Promise<string | undefined> {
    const state = await this.database.entities.findOneBy(StateEntity, { thread: threadPk, key: digest });
    return this.codec.decode(state?.value ?? null);
  }

  async listRecords(threadPk: string, prefixes: string[]): Promise<[string, string][]> {
    const { sql } = this.database;
    const rows = await sql.query<{ key: string; value: string }>(
      `SELECT DISTINCT ON (r.key) r.key, r.value FROM unnest($2::text[]) AS prefix, LATERAL (
        SELECT key, value FROM ${sql.prefix}agui_records
        WHERE thread = $1 AND key >= prefix AND key < prefix || chr(1114111) OFFSET 0
      ) r ORDER BY r.key`,
      [threadPk, prefixes],
    );
    return rows.map(({ key, value }) => [key, this.codec.decode(value)]);
  }

  async putRecords(lease: Lease, entries: [string, string | null][]): Promise<boolean> {
    const { sql } = this.database;
    const s = sql.prefix;
    const latest = new Map(entries);
    const rows = await sql.query(
      `WITH held AS (SELECT FROM ${s}agui_runs WHERE ${HOLDS_LEASE} FOR SHARE
      ), given AS (SELECT g.* FROM held, unnest($5::text[], $6::text[]) AS g(key, value)
      ), removed AS (
        DELETE FROM ${s}agui_records WHERE thread = $1 AND key = ANY(ARRAY(SELECT key FROM given WHERE value IS NULL))
      ), written AS (
        INSERT INTO ${s}agui_records (thread, key, seq, value) SELECT $1, key, $2, value FROM given WHERE value IS NOT NULL
        ON CONFLICT (thread, key) DO UPDATE SET value = excluded.value
      ) SELECT FROM held`,
      [
        ...leaseValues(lease),
        [...latest.keys()],
        [...latest.values()].map((value) => this.codec.encode(value ?? undefined)),
      ],
    );
    return rows.length > 0;
  }

  delete(key: ThreadKey): Promise<boolean> {
    return this.deleter.delete(key);
  }

  erase(owners: OwnerFilter): Promise<number> {
    return this.deleter.erase(owners);
  }

  expire(idleMs: number): Promise<boolean> {
    return this.deleter.expire(idleMs);
  }

  purge(): Promise<boolean> {
    return this.deleter.purge();
  }

  private threads(): SelectQueryBuilder<ThreadRow> {
    return this.database.entities.createQueryBuilder(ThreadEntity, 'thread');
  }

  private async summaries(query: SelectQueryBuilder<ThreadRow>): Promise<StoredThread[]> {
    const newestStatus = this.database.entities
      .createQueryBuilder(RunEntity, 'run')
      .select('run.status')
      .where('run.thread = "thread"."id" AND run.runId IS NOT NULL')
      .orderBy('run.seq', 'DESC')
      .limit(1);
    const { entities, raw } = await query
      .addSelect(`(${newestStatus.getQuery()})`, 'status')
      .getRawAndEntities<{ status: RunStatus | null }>();
    return entities.map((row, index) => ({
      head: { threadPk: row.id, seq: row.lastSeq, uid: row.headUid },
      threadId: row.threadId,
      title: this.codec.decode(row.title) ?? '',
      agent: row.agent,
      status: raw[index].status ?? 'completed',
      archived: row.archived,
      createdAt: row.createdAt.toISOString(),
      updatedAt: row.updatedAt.toISOString(),
    }));
  }
}
