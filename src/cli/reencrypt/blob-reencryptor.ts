import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { v7 as timeOrderedUuid } from 'uuid';
import { BlobBytes, keyOf } from '../../blobs/blob-bytes.js';
import { WRITE_MS } from '../../blobs/blobs.service.js';
import type { AguiSettings } from '../../config/options.js';
import type { BlobContent, StoredBlob } from '../../sessions/blob.catalog.js';
import { StoreUnavailableError } from '../../sessions/errors.js';
import { ENCRYPTED, tagOf } from '../../sessions/payload-codec.js';
import type { Database } from '../../sessions/postgres/database.js';
import { BLOB } from '../../sessions/postgres/postgres-blob.catalog.js';
import { PostgresRepository } from '../../sessions/postgres/postgres.repository.js';
import type { ThreadOwner } from '../../sessions/stored.js';
import type { Outcome } from './table-reencryptor.js';

const ROWS_PER_PAGE = 200;
const NEEDS_STORE = 'Some blobs in attachments.store must be rewritten. Name that store with --blob-store.';

type BlobRow = StoredBlob & ThreadOwner & { digest: string };

/** Gives an encrypted blob a new envelope. A blob that is plain, or is to become plain, is copied. */
export class BlobReencryptor {
  private readonly repository: PostgresRepository;
  private readonly bytes: BlobBytes;
  private readonly blobs: string;
  private readonly outcome: Outcome = { rewritten: 0, problems: new Set() };
  /** The bytes that copies have replaced, oldest first. If the command is stopped, the app's sweep deletes them. */
  private readonly replaced: { blob: StoredBlob; at: number }[] = [];

  constructor(
    private readonly database: Database,
    private readonly settings: AguiSettings,
    /** How long replaced bytes stay, for the downloads that are reading them. */
    private readonly graceMs: number,
  ) {
    this.repository = new PostgresRepository(database, settings);
    this.bytes = new BlobBytes(this.repository, settings);
    this.blobs = `${database.sql.prefix}agui_blobs`;
  }

  async run(): Promise<Outcome> {
    for (let page = await this.scan(); page.length; page = await this.scan(page.at(-1)!.id)) {
      for (const blob of page.filter(({ stale }) => stale)) {
        await this.rewrite(blob).catch((error: Error) => this.noteProblem(blob, error));
        while (this.replaced[0]?.at + this.graceMs <= performance.now()) await this.deleteReplaced();
      }
    }
    while (this.replaced.length) await this.deleteReplaced();
    return this.outcome;
  }

  private scan(after?: string): Promise<(BlobRow & { stale: boolean | null })[]> {
    const { current } = this.database.keyring;
    return this.database.sql.queryUnprepared(
      `SELECT ${BLOB}, tenant, user_id AS "userId", digest, delete_at IS NULL AND starts_with(digest, $1) = $2 AS stale
      FROM ${this.blobs} b WHERE $3::uuid IS NULL OR id > $3 ORDER BY id LIMIT ${ROWS_PER_PAGE}`,
      [current ? tagOf(current) : ENCRYPTED, !current, after],
    );
  }

  private async rewrite(blob: BlobRow): Promise<void> {
    const { envelopes } = this.bytes;
    const secrets = blob.envelope ? envelopes.open(blob, blob.id, blob.envelope) : undefined;
    if (secrets && this.database.keyring.current)
      await this.replaceEnvelope(blob, envelopes.close(blob, blob.id, secrets));
    else if (blob.external && !this.settings.attachments.store) this.outcome.problems.add(NEEDS_STORE);
    else await this.copy(blob, secrets?.digest ?? blob.digest);
  }

  private async replaceEnvelope(blob: BlobRow, { digest, envelope }: BlobContent): Promise<void> {
    const rows = await this.database.sql.queryUnprepared(
      `UPDATE ${this.blobs} SET digest = $3, envelope = $4 WHERE id = $1 AND digest = $2 RETURNING id`,
      [blob.id, blob.digest, digest, envelope],
    );
    this.outcome.rewritten += rows.length;
  }

  /**
   * Threads refer to the blob by its id, so that stays. The copy is written as an unfinished blob, and then the two
   * trade their bytes. Whenever this stops, the bytes that are left over belong to a blob that a sweep will take.
   */
  private async copy(blob: BlobRow, digest: string): Promise<void> {
    const { sql } = this.database;
    const spare = { id: timeOrderedUuid(), external: blob.external };
    await this.repository.blobs.create(blob, spare, { id: randomUUID(), keepMs: WRITE_MS });
    const target = { ...blob, bytesKey: spare.id };
    const content = await this.bytes.write(blob, target, this.bytes.read(blob, blob), () => digest);
    const oldKey = keyOf(blob);
    const traded = await sql.queryUnprepared(
      `WITH moved AS (
        UPDATE ${this.blobs} SET bytes_key = $3, digest = $4, envelope = $5
        WHERE id = $1 AND digest = $2 AND delete_at IS NULL
          AND EXISTS (SELECT FROM ${this.blobs} WHERE id = $3 AND delete_at IS NULL FOR UPDATE) RETURNING id
      ), due AS (
        UPDATE ${sql.prefix}agui_blob_references SET check_at = now() + $7 * interval '1 millisecond' WHERE blob = $3
      ) UPDATE ${this.blobs} SET bytes_key = $6 WHERE id = $3 AND EXISTS (SELECT FROM moved) RETURNING id`,
      [blob.id, blob.digest, spare.id, content.digest, content.envelope, oldKey, this.graceMs],
    );
    if (!traded.length) throw new Error('It changed while it was copied.');
    this.replaced.push({ blob: { ...spare, bytesKey: oldKey, size: blob.size }, at: performance.now() });
    this.outcome.rewritten++;
  }

  private async deleteReplaced(): Promise<void> {
    const { blob, at } = this.replaced.shift()!;
    await sleep(Math.max(0, at + this.graceMs - performance.now()));
    await this.bytes.delete(blob);
    await this.repository.blobs.remove(blob.id, 0);
  }

  private async noteProblem(blob: BlobRow, error: Error): Promise<void> {
    if (error instanceof StoreUnavailableError) throw error;
    const { tenant, userId, id } = blob;
    // A blob that was deleted meanwhile needs nothing more.
    if (await this.repository.blobs.find(blob, id))
      this.outcome.problems.add(`${JSON.stringify({ tenant, userId, blob: id })}: ${error.message}`);
  }
}
