import { In, type FindOptionsWhere } from 'typeorm';
import type { ThreadKey } from '../stored.js';
import type { OwnerFilter } from '../thread.store.js';
import { closeApprovals } from './approval-statements.js';
import { BatchSize } from './batch-size.js';
import type { Database } from './database.js';
import { DeletionEntity } from './entities.js';
import { ownedBy } from './rows.js';

const THREADS_PER_STATEMENT = 100;
const ROWS_PER_STATEMENT = 1000;
/** How many threads an expiry looks at, for each one that it may delete. */
const SCANNED_PER_DELETION = 50;
/** Runs come last, so that deleting one has nothing left to cascade to. */
const CONTENTS = ['agui_queued_runs', 'agui_events', 'agui_records', 'agui_states', 'agui_interrupts', 'agui_runs'];
const FIRST_ID = '00000000-0000-0000-0000-000000000000';
const LAST_ID = 'ffffffff-ffff-ffff-ffff-ffffffffffff';

interface Removal {
  /** How many threads matched. One that began a run meanwhile is not among the `ids`. */
  matched: number;
  ids: string[];
}

/**
 * Deletes threads in two steps, so that no statement grows with a thread. The first removes the thread and notes it
 * in `agui_deletions`. The second purges what it held, in batches, and any replica can finish it.
 */
export class ThreadDeleter {
  private readonly removalSize = new BatchSize(THREADS_PER_STATEMENT);
  private readonly purgeSizes = CONTENTS.map((table) => ({ table, size: new BatchSize(ROWS_PER_STATEMENT) }));
  private readonly releaseSize = new BatchSize(ROWS_PER_STATEMENT);
  /** Expiry walks the threads in key order, because an index on their age would cost every run a write. */
  private expiredUpTo = FIRST_ID;

  constructor(private readonly database: Database) {}

  async delete({ tenant, userId, threadId }: ThreadKey): Promise<boolean> {
    const where = 'tenant = $2 AND user_id = $3 AND thread_id = $4';
    for (;;) {
      const { matched, ids } = await this.remove(1, where, [tenant, userId, threadId]);
      if (!matched) return false;
      if (ids.length) return this.purgeAll({ thread: In(ids) }).then(() => true);
    }
  }

  async erase(owners: OwnerFilter): Promise<number> {
    const { tenant, userId } = owners;
    const where = 'tenant = $2 AND ($3::text IS NULL OR user_id = $3)';
    let total = 0;
    for (;;) {
      const { matched, ids } = await this.removalSize.run((limit) => this.remove(limit, where, [tenant, userId]));
      if (!matched) break;
      total += ids.length;
    }
    await this.purgeAll(ownedBy(owners));
    return total;
  }

  async expire(idleMs: number): Promise<boolean> {
    const { sql } = this.database;
    const { ids, more } = await this.removalSize.run(async (limit) => {
      const from = this.expiredUpTo;
      const [end] = await sql.queryUnprepared<{ id: string }>(
        `SELECT id FROM ${sql.prefix}agui_threads WHERE id > $1 ORDER BY id OFFSET $2 LIMIT 1`,
        [from, limit * SCANNED_PER_DELETION],
      );
      const removal = await this.remove(
        limit,
        `id > $2 AND id <= $3 AND updated_at < now() - $4 * interval '1 millisecond'
          AND (SELECT status FROM ${sql.prefix}agui_runs WHERE thread = t.id AND seq = t.last_seq) <> 'running'
          AND NOT EXISTS (SELECT FROM ${sql.prefix}agui_queued_runs WHERE thread = t.id AND status = 'queued')`,
        [from, end?.id ?? LAST_ID, idleMs],
      );
      if (removal.matched < limit) this.expiredUpTo = end?.id ?? FIRST_ID;
      return { ids: removal.ids, more: removal.matched === limit || end !== undefined };
    });
    if (ids.length) await this.purgeAll({ thread: In(ids) });
    return more;
  }

  /** Purges one batch of what the matching deletions have left. False if there are no such deletions. */
  async purge(where: FindOptionsWhere<OwnerFilter & { thread: string }> = {}): Promise<boolean> {
    const { sql, entities } = this.database;
    const s = sql.prefix;
    const deletions = await entities.find(DeletionEntity, { where, take: THREADS_PER_STATEMENT });
    if (!deletions.length) return false;
    const ids = deletions.map(({ thread }) => thread);
    await sql.queryUnprepared(closeApprovals(s), [ids]);
    if (await this.releaseBlobs(ids)) return true;
    for (const { table, size } of this.purgeSizes) {
      const more = await size.run(async (limit) => {
        const rows = await sql.queryUnprepared(
          `DELETE FROM ${s}${table} WHERE ctid = ANY(ARRAY(
            SELECT c.ctid FROM unnest($1::uuid[]) AS id,
              LATERAL (SELECT ctid FROM ${s}${table} WHERE thread = id ORDER BY seq LIMIT $2) c
            LIMIT $2)) RETURNING 1`,
          [ids, limit],
        );
        return rows.length === limit;
      });
      if (more) return true;
    }
    // A short batch does not prove that all is gone, since it skips the rows that another statement changed meanwhile.
    const hasNone = (table: string): string =>
      `(SELECT seq FROM ${s}${table} WHERE thread = d.thread ORDER BY seq LIMIT 1) IS NULL`;
    await sql.queryUnprepared(
      `DELETE FROM ${s}agui_deletions d
      WHERE thread = ANY($1) AND ${hasNone('agui_runs')} AND ${hasNone('agui_queued_runs')}`,
      [ids],
    );
    return true;
  }

  /** Ends a batch of the threads' references, so that a sweep takes their blobs. True if there may be more. */
  private releaseBlobs(ids: string[]): Promise<boolean> {
    const { sql } = this.database;
    const references = `${sql.prefix}agui_blob_references`;
    return this.releaseSize.run(async (limit) => {
      const rows = await sql.queryUnprepared(
        `UPDATE ${references} SET thread = NULL, check_at = now()
        WHERE id = ANY(ARRAY(SELECT id FROM ${references} WHERE thread = ANY($1) LIMIT $2)) RETURNING 1`,
        [ids, limit],
      );
      return rows.length === limit;
    });
  }

  private async purgeAll(where: Parameters<ThreadDeleter['purge']>[0]): Promise<void> {
    while (await this.purge(where));
  }

  /** Removes up to `limit` threads, and takes the lease from their runs. The values of `where` start at $2. */
  private async remove(limit: number, where: string, values: unknown[]): Promise<Removal> {
    const { sql, wakeups } = this.database;
    const s = sql.prefix;
    // This statement cannot see a run that begins or is queued while it waits for the thread, so it leaves that thread alone.
    const rows = await sql.queryUnprepared<{ id: string; removed: boolean; revoked: boolean }>(
      `WITH matched AS MATERIALIZED (
        SELECT id, head_uid, updated_at FROM ${s}agui_threads t WHERE ${where} LIMIT $1
      ), removed AS (
        DELETE FROM ${s}agui_threads t USING matched m WHERE t.id = m.id AND t.head_uid = m.head_uid
          AND t.updated_at = m.updated_at
        RETURNING t.id, t.tenant, t.user_id, t.last_seq
      ), revoked AS (
        UPDATE ${s}agui_runs r SET status = 'cancelled', lease_expires_at = NULL
        FROM removed t WHERE r.thread = t.id AND r.seq = t.last_seq AND r.lease_expires_at IS NOT NULL RETURNING r.thread
      ), noted AS (
        INSERT INTO ${s}agui_deletions (thread, tenant, user_id) SELECT id, tenant, user_id FROM removed
      ) SELECT id, id IN (SELECT id FROM removed) AS removed, id IN (SELECT thread FROM revoked) AS revoked FROM matched`,
      [limit, ...values],
    );
    for (const { id, revoked } of rows) if (revoked) wakeups.send(id);
    return { matched: rows.length, ids: rows.filter(({ removed }) => removed).map(({ id }) => id) };
  }
}
