import { Any, type SelectQueryBuilder } from 'typeorm';
import { UnreadableDataError } from '../../encryption/errors.js';
import type { RunStatus } from '../../protocol/views.js';
import type { PayloadCodec } from '../payload-codec.js';
import type { StoredInterrupt } from '../stored-interrupt.js';
import { ownerOf, type Lease, type StoredThread, type ThreadKey, type ThreadOwner, type ThreadRef } from '../stored.js';
import type { OwnerFilter, ThreadFilter, ThreadStore } from '../thread.store.js';
import type { Database } from './database.js';
import { InterruptEntity, ThreadEntity, type ThreadRow } from './entities.js';
import { ownedBy, toInterrupt } from './rows.js';
import { ThreadDeleter } from './thread-deleter.js';
import { ThreadEntries } from './thread-entries.js';

const KEYS_PER_PAGE = 100;
/** Only plain ASCII is judged here. How other letters fold depends on the database's locale, and ciphertext has a tag. */
const MAY_HAVE_WORDS = `("thread"."title" COLLATE "C" ~ '[^ -~]' OR NOT EXISTS (
  SELECT FROM unnest(CAST(:titleWords AS text[])) word
  WHERE strpos(upper(coalesce("thread"."title", '') COLLATE "C"), word) = 0))`;

function newestFirst(a: StoredThread, b: StoredThread): number {
  return a.updatedAt + a.head.threadPk < b.updatedAt + b.head.threadPk ? 1 : -1;
}

export class PostgresThreadStore implements ThreadStore {
  private readonly deleter: ThreadDeleter;
  private readonly entries: ThreadEntries;

  constructor(
    private readonly database: Database,
    private readonly codec: PayloadCodec,
  ) {
    this.deleter = new ThreadDeleter(database);
    this.entries = new ThreadEntries(database.sql, codec);
  }

  async find({ tenant, userId, threadId }: ThreadKey): Promise<StoredThread | undefined> {
    const [thread] = await this.summaries(this.threads().where({ tenant, userId, threadId }), 'fail');
    return thread;
  }

  async list({ tenant, userId }: ThreadOwner, filter: ThreadFilter): Promise<StoredThread[]> {
    const { agent, status, titleWords = [], limit, before } = filter;
    // The index is in order only within one value of `archived`, so each value has its own query.
    const pages = await Promise.all(
      filter.archived.map((archived) => {
        const query = this.threads().where({ tenant, userId, archived, ...(agent !== undefined && { agent }) });
        if (status) query.andWhere(`${this.statusSql()} = :status`, { status });
        if (titleWords.length) query.andWhere(MAY_HAVE_WORDS, { titleWords });
        if (before) query.andWhere('(thread.updatedAt, thread.id) < (:updatedAt, :threadPk)', before);
        return this.summaries(query.orderBy({ 'thread.updatedAt': 'DESC', 'thread.id': 'DESC' }).limit(limit), 'blank');
      }),
    );
    // A thread that was archived meanwhile can be on both pages.
    const distinct = new Map(pages.flat().map((thread) => [thread.threadId, thread]));
    return [...distinct.values()].sort(newestFirst).slice(0, limit);
  }

  async update(key: ThreadKey, changes: { title?: string; archived?: boolean }): Promise<StoredThread | undefined> {
    const { title, archived } = changes;
    // Read first, so that a title which this server cannot decrypt is not replaced.
    const thread = await this.find(key);
    if (!thread || (title === undefined && archived === undefined)) return thread;
    const values = { title: this.codec.encode(title, thread.head, 'title'), archived };
    await this.database.entities.update(ThreadEntity, { id: thread.head.threadPk }, values);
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

  async interrupts(thread: ThreadRef, seqs: number[]): Promise<StoredInterrupt[]> {
    const { threadPk } = thread;
    const rows = await this.database.entities.find(InterruptEntity, {
      where: [
        { thread: threadPk, seq: Any(seqs) },
        { thread: threadPk, resumedBy: Any(seqs) },
        { thread: threadPk, status: 'pending' },
      ],
      order: { seq: 'ASC', ordinal: 'ASC' },
    });
    return rows.map((row) => toInterrupt(row, thread, this.codec));
  }

  readState(thread: ThreadRef, digest: string): Promise<string | undefined> {
    return this.entries.readState(thread, digest);
  }

  listRecords(thread: ThreadRef, prefixes: string[]): Promise<[string, string][]> {
    return this.entries.listRecords(thread, prefixes);
  }

  putRecords(lease: Lease, entries: [string, string | null][]): Promise<boolean> {
    return this.entries.putRecords(lease, entries);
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

  /** The status of the thread's newest run, for both the summary and the filter. */
  private statusSql(): string {
    return `coalesce((SELECT status FROM ${this.database.sql.prefix}agui_runs
      WHERE thread = "thread"."id" AND run_id IS NOT NULL ORDER BY seq DESC LIMIT 1), 'completed')`;
  }

  /** A list shows a thread with a damaged title too, so that one row does not cost its owner the whole list. */
  private async summaries(query: SelectQueryBuilder<ThreadRow>, ifDamaged: 'fail' | 'blank'): Promise<StoredThread[]> {
    const { entities, raw } = await query
      .addSelect(this.statusSql(), 'status')
      .getRawAndEntities<{ status: RunStatus }>();
    const titleOf = (row: ThreadRow): string => {
      try {
        return this.codec.decode(row.title, { threadPk: row.id, owner: row }, 'title') ?? '';
      } catch (error) {
        if (ifDamaged === 'blank' && error instanceof UnreadableDataError) return '';
        throw error;
      }
    };
    return entities.map((row, index) => ({
      head: { threadPk: row.id, owner: ownerOf(row), seq: row.lastSeq, uid: row.headUid },
      threadId: row.threadId,
      title: titleOf(row),
      agent: row.agent,
      status: raw[index].status,
      archived: row.archived,
      createdAt: row.createdAt.toISOString(),
      updatedAt: row.updatedAt.toISOString(),
    }));
  }
}
