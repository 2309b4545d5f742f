import type { BlobCatalog, BlobContent, BlobReference, StoredBlob } from '../blob.catalog.js';
import type { ThreadKey, ThreadOwner } from '../stored.js';
import type { OwnerFilter } from '../thread.store.js';
import { BatchSize } from './batch-size.js';
import type { Database } from './database.js';
import type { Sql } from './sql.js';

const ROWS_PER_STATEMENT = 200;
export const BLOB = 'b.id, b.size::float8 AS size, b.external, b.bytes_key AS "bytesKey", b.envelope';
const READABLE = 'b.tenant = $1 AND b.user_id = $2 AND b.digest IS NOT NULL AND b.delete_at IS NULL';
const OF_OWNERS = '($1::text IS NULL OR b.tenant = $1) AND ($2::text IS NULL OR b.user_id = $2)';

function referenceValues({ id, keepMs, run, name, mediaType }: BlobReference): unknown[] {
  return [id, keepMs, run?.threadPk, run?.seq, run?.uid, name, mediaType];
}

/**
 * A new reference has a `check_at`. At that time a sweep keeps it for good if its run is stored, and otherwise drops
 * it. Releasing a reference takes its thread away and makes it due.
 */
export class PostgresBlobCatalog implements BlobCatalog {
  private readonly sql: Sql;
  private readonly blobs: string;
  private readonly references: string;
  /** Whether the run of the reference `r` is stored. */
  private readonly hasRun: string;
  /** Adds the reference in $5 to $11 to the blob `b`. */
  private readonly addReference: string;
  private readonly batchSize = new BatchSize(ROWS_PER_STATEMENT);

  constructor({ sql }: Database) {
    const s = sql.prefix;
    this.sql = sql;
    this.blobs = `${s}agui_blobs`;
    this.references = `${s}agui_blob_references`;
    this.hasRun = `EXISTS (SELECT FROM ${s}agui_runs run JOIN ${s}agui_threads t ON t.id = run.thread
      WHERE run.thread = r.thread AND run.seq = r.seq AND run.uid = r.run)`;
    this.addReference = `INSERT INTO ${this.references} (blob, id, check_at, thread, seq, run, name, media_type)
      SELECT b.id, $5, now() + $6 * interval '1 millisecond', $7, $8, $9, $10, $11 FROM b`;
  }

  async create(owner: ThreadOwner, blob: Omit<StoredBlob, 'size'>, reference: BlobReference): Promise<void> {
    await this.sql.query(
      `WITH b AS (INSERT INTO ${this.blobs} (tenant, user_id, id, external) VALUES ($1, $2, $3, $4) RETURNING id)
      ${this.addReference}`,
      [owner.tenant, owner.userId, blob.id, blob.external, ...referenceValues(reference)],
    );
  }

  async complete(id: string, { digest, envelope }: BlobContent, size: number): Promise<boolean> {
    const rows = await this.sql.query(
      `UPDATE ${this.blobs} SET digest = $2, size = $3, envelope = $4 WHERE id = $1 AND delete_at IS NULL RETURNING id`,
      [id, digest, size, envelope],
    );
    return rows.length > 0;
  }

  async reuse(
    owner: ThreadOwner,
    { id, digest }: { id?: string; digest?: string },
    added: BlobReference,
  ): Promise<StoredBlob | undefined> {
    // A sweep that began before this cannot see the new reference, but it does see that `uses` has changed.
    const [blob] = await this.sql.queryUnprepared<StoredBlob>(
      `WITH b AS (
        UPDATE ${this.blobs} b SET uses = uses + 1 WHERE ${READABLE}
          AND id = coalesce($3, (SELECT id FROM ${this.blobs} b WHERE ${READABLE} AND digest = $4 ORDER BY id LIMIT 1))
        RETURNING *
      ), added AS (${this.addReference}) SELECT ${BLOB} FROM b`,
      [owner.tenant, owner.userId, id, digest, ...referenceValues(added)],
    );
    return blob;
  }

  async release(owner: ThreadOwner, referenceIds: string[]): Promise<void> {
    await this.sql.queryUnprepared(
      `UPDATE ${this.references} r SET thread = NULL, check_at = now()
      FROM ${this.blobs} b WHERE r.id = ANY($3) AND b.id = r.blob AND ${OF_OWNERS}`,
      [owner.tenant, owner.userId, referenceIds],
    );
  }

  async find({ tenant, userId }: ThreadOwner, id: string): Promise<StoredBlob | undefined> {
    const [blob] = await this.sql.queryUnprepared<StoredBlob>(
      `SELECT ${BLOB} FROM ${this.blobs} b WHERE ${READABLE} AND id = $3`,
      [tenant, userId, id],
    );
    return blob;
  }

  async findNamed(key: ThreadKey, name: string): Promise<(StoredBlob & { mediaType?: string }) | undefined> {
    const [row] = await this.sql.queryUnprepared<StoredBlob & { mediaType: string | null }>(
      `SELECT ${BLOB}, r.media_type AS "mediaType" FROM ${this.references} r JOIN ${this.blobs} b ON b.id = r.blob
      WHERE ${READABLE} AND r.name = $4 AND ${this.hasRun} AND r.thread = (
        SELECT id FROM ${this.sql.prefix}agui_threads WHERE tenant = $1 AND user_id = $2 AND thread_id = $3)
      ORDER BY r.seq DESC, r.media_type NULLS LAST LIMIT 1`,
      [key.tenant, key.userId, key.threadId, name],
    );
    return row && { ...row, mediaType: row.mediaType ?? undefined };
  }

  async named(threadPk: string, ids: string[]): Promise<string[]> {
    const rows = await this.sql.queryUnprepared<{ blob: string }>(
      `SELECT DISTINCT blob FROM ${this.references} WHERE thread = $1 AND name IS NOT NULL AND blob = ANY($2)`,
      [threadPk, ids],
    );
    return rows.map(({ blob }) => blob);
  }

  markUnused(owners?: OwnerFilter): Promise<boolean> {
    const { blobs, references, hasRun } = this;
    return this.inBatch(
      `WITH due AS MATERIALIZED (
        SELECT r.id, r.blob, b.uses, ${hasRun} AS kept FROM ${references} r JOIN ${blobs} b ON b.id = r.blob
        WHERE r.check_at <= now() AND ${OF_OWNERS} LIMIT $3
      ), kept AS (
        UPDATE ${references} r SET check_at = NULL FROM due WHERE r.id = due.id AND due.kept AND r.thread IS NOT NULL
      ), dropped AS (
        DELETE FROM ${references} r USING due WHERE r.id = due.id AND NOT due.kept
      ), marked AS (
        UPDATE ${blobs} b SET delete_at = now() FROM due
        WHERE b.id = due.blob AND b.uses = due.uses AND b.delete_at IS NULL AND NOT EXISTS (
          SELECT FROM ${references} r WHERE r.blob = due.blob AND (r.check_at IS NULL OR r.check_at > now() OR ${hasRun}))
      ) SELECT FROM due`,
      owners,
    );
  }

  markAll(owners: OwnerFilter): Promise<boolean> {
    return this.inBatch(
      `UPDATE ${this.blobs} SET delete_at = now() WHERE id = ANY(ARRAY(
        SELECT id FROM ${this.blobs} b WHERE ${OF_OWNERS} AND delete_at IS NULL LIMIT $3)) RETURNING id`,
      owners,
    );
  }

  marked(owners?: OwnerFilter): Promise<StoredBlob[]> {
    return this.sql.queryUnprepared(
      `SELECT ${BLOB} FROM ${this.blobs} b WHERE ${OF_OWNERS} AND delete_at <= now()
      ORDER BY delete_at LIMIT ${ROWS_PER_STATEMENT}`,
      [owners?.tenant, owners?.userId],
    );
  }

  async postpone(id: string): Promise<void> {
    await this.sql.queryUnprepared(`UPDATE ${this.blobs} SET delete_at = now() WHERE id = $1 AND delete_at < now()`, [
      id,
    ]);
  }

  async remove(id: string, writeMs: number): Promise<void> {
    const writtenBy = `created_at + $2 * interval '1 millisecond'`;
    const mayGrow = `digest IS NULL AND ${writtenBy} > now()`;
    await this.sql.queryUnprepared(
      `WITH later AS (UPDATE ${this.blobs} SET delete_at = ${writtenBy} WHERE id = $1 AND ${mayGrow})
      DELETE FROM ${this.blobs} WHERE id = $1 AND NOT (${mayGrow})`,
      [id, writeMs],
    );
  }

  /** True if the statement, which takes its limit as $3, met any rows. */
  private inBatch(statement: string, owners: OwnerFilter | undefined): Promise<boolean> {
    return this.batchSize.run(
      async (limit) => (await this.sql.queryUnprepared(statement, [owners?.tenant, owners?.userId, limit])).length > 0,
    );
  }
}
