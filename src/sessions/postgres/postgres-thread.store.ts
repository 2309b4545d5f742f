import { Any, type SelectQueryBuilder } from 'typeorm';
import { UnreadableDataError } from '../../encryption/errors.js';
import type { RunStatus, ThreadMetadata } from '../../protocol/views.js';
import type { PayloadCodec } from '../payload-codec.js';
import { ownerOf, type Lease, type StoredThread, type ThreadKey, type ThreadOwner, type ThreadRef } from '../stored.js';
import type { StoredInterrupt } from '../stored-interrupt.js';
import type { OwnerFilter, ThreadFilter, ThreadStore, ThreadUpdate } from '../thread.store.js';
import type { Database } from './database.js';
import { InterruptEntity, ThreadEntity, type ThreadRow } from './entities.js';
import { MetadataCodec } from './metadata-codec.js';
import { ownedBy, toInterrupt } from './rows.js';
import { ThreadDeleter } from './thread-deleter.js';
import { ThreadEntries } from './thread-entries.js';
import { ThreadUpdater } from './thread-updater.js';
import { ScheduleEntity } from './worker-entities.js';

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
  private readonly metadata: MetadataCodec;
  private readonly updater: ThreadUpdater;

  constructor(
    private readonly database: Database,
    private readonly codec: PayloadCodec,
  ) {
    this.deleter = new ThreadDeleter(database);
    this.entries = new ThreadEntries(database.sql, codec);
    this.metadata = new MetadataCodec(codec);
    this.updater = new ThreadUpdater(database, codec);
  }

  async find({ tenant, userId, threadId }: ThreadKey): Promise<StoredThread | undefined> {
    const [thread] = await this.summaries(this.threads().where({ tenant, userId, threadId }), 'fail');
    return thread;
  }

  async list({ tenant, userId }: ThreadOwner, filter: ThreadFilter): Promise<StoredThread[]> {
    const { agent, status, metadata = {}, titleWords = [], limit, before } = filter;
    // The index is in order only within one value of `archived`, so each value has its own query.
    const pages = await Promise.all(
      filter.archived.map((archived) => {
        const query = this.threads().where({ tenant, userId, archived, ...(agent !== undefined && { agent }) });
        if (status) query.andWhere(`${this.statusSql()} = :status`, { status });
        this.filterByMetadata(query, { tenant, userId }, metadata);
        if (titleWords.length) query.andWhere(MAY_HAVE_WORDS, { titleWords });
        if (before) query.andWhere('(thread.updatedAt, thread.id) < (:updatedAt, :threadPk)', before);
        return this.summaries(query.orderBy({ 'thread.updatedAt': 'DESC', 'thread.id': 'DESC' }).limit(limit), 'blank');
      }),
    );
    // A thread that was archived meanwhile can be on both pages.
    const distinct = new Map(pages.flat().map((thread) => [thread.threadId, thread]));
    return [...distinct.values()].sort(newestFirst).slice(0, limit);
  }

  async update(key: ThreadKey, changes: ThreadUpdate): Promise<StoredThread | undefined> {
    // Read first, so that a title which this server cannot decrypt is not replaced.
    const thread = await this.find(key);
    if (thread) await this.updater.update(thread.head, changes);
    return thread && this.find(key);
  }

  suggestTitle(thread: ThreadRef, title: string): Promise<void> {
    return this.updater.suggestTitle(thread, title);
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

  async eraseSchedules(owners: OwnerFilter): Promise<void> {
    await this.database.entities.delete(ScheduleEntity, ownedBy(owners));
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

  private filterByMetadata(query: SelectQueryBuilder<ThreadRow>, owner: ThreadOwner, metadata: ThreadMetadata): void {
    const conditions = Object.entries(metadata).map((pair, index) => {
      query.setParameter(`digests${index}`, this.metadata.possibleDigests(pair, owner));
      return `metadata_digests && :digests${index}`;
    });
    if (!conditions.length) return;
    // A query of its own, or Postgres would walk all the owner's threads in order, hoping to fill the page early.
    const matching = `SELECT id FROM ${this.database.sql.prefix}agui_threads WHERE ${conditions.join(' AND ')}`;
    query.andWhere(`thread.id = ANY(ARRAY(${matching}))`);
  }

  /**
   * The status of the thread's newest run, for both the summary and the filter. A run that is in progress or waits for
   * an answer goes before a queued one, and one that ended in the queue counts from when it ended.
   */
  private statusSql(): string {
    const s = this.database.sql.prefix;
    const ofThread = 'WHERE thread = "thread"."id"';
    return `coalesce((SELECT status FROM (
      (SELECT status, CASE WHEN status IN ('running', 'interrupted') THEN 2 ELSE 0 END AS rank, started_at AS at
        FROM ${s}agui_runs ${ofThread} AND run_id IS NOT NULL ORDER BY seq DESC LIMIT 1)
      UNION ALL (SELECT status, 1, due_at FROM ${s}agui_queued_runs ${ofThread} AND status = 'queued' LIMIT 1)
      UNION ALL (SELECT status, 0, finished_at FROM ${s}agui_queued_runs ${ofThread} ORDER BY seq DESC LIMIT 1)
    ) newest ORDER BY rank DESC, at DESC LIMIT 1), 'completed')`;
  }

  /** A list shows a thread with a damaged title or metadata too, so that one row does not cost its owner the whole list. */
  private async summaries(query: SelectQueryBuilder<ThreadRow>, ifDamaged: 'fail' | 'blank'): Promise<StoredThread[]> {
    const { entities, raw } = await query
      .addSelect(this.statusSql(), 'status')
      .getRawAndEntities<{ status: RunStatus }>();
    const read = <T>(decode: () => T, blank: T): T => {
      try {
        return decode();
      } catch (error) {
        if (ifDamaged === 'blank' && error instanceof UnreadableDataError) return blank;
        throw error;
      }
    };
    return entities.map((row, index) => {
      const head = { threadPk: row.id, owner: ownerOf(row), seq: row.lastSeq, uid: row.headUid };
      return {
        head,
        threadId: row.threadId,
        title: read(() => this.codec.decode(row.title, head, 'title') ?? '', ''),
        agent: row.agent,
        status: raw[index].status,
        archived: row.archived,
        ...read(() => this.metadata.decode(row.metadata, head), { metadata: {} }),
        createdAt: row.createdAt.toISOString(),
        updatedAt: row.updatedAt.toISOString(),
      };
    });
  }
}
