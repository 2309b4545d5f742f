import { updatedMetadata, type MetadataUpdate } from '../../protocol/thread-metadata.js';
import type { PayloadCodec } from '../payload-codec.js';
import type { ThreadRef } from '../stored.js';
import type { ThreadUpdate } from '../thread.store.js';
import type { Database } from './database.js';
import { ThreadEntity } from './entities.js';
import { MetadataCodec } from './metadata-codec.js';
import type { Sql } from './sql.js';

/** Changes what a thread's own row holds, beside its runs. A thread that is gone is left alone. */
export class ThreadUpdater {
  private readonly metadata: MetadataCodec;

  constructor(
    private readonly database: Database,
    private readonly codec: PayloadCodec,
  ) {
    this.metadata = new MetadataCodec(codec);
  }

  async update(thread: ThreadRef, { title, archived, metadata }: ThreadUpdate): Promise<void> {
    // First, since it is the one that can be refused.
    if (metadata) await this.updateMetadata(thread, metadata);
    if (title === undefined && archived === undefined) return;
    const renaming = title !== undefined && { title: this.codec.encode(title, thread, 'title'), renamed: true };
    await this.database.entities.update(ThreadEntity, { id: thread.threadPk }, { archived, ...renaming });
  }

  async suggestTitle(thread: ThreadRef, title: string): Promise<void> {
    const values = { title: this.codec.encode(title, thread, 'title') };
    await this.database.entities.update(ThreadEntity, { id: thread.threadPk, renamed: false }, values);
  }

  /** The database cannot merge what is encrypted, so this merges here, and again if the row has changed meanwhile. */
  async updateMetadata(thread: ThreadRef, update: MetadataUpdate, sql: Sql = this.database.sql): Promise<void> {
    const table = `${sql.prefix}agui_threads`;
    for (let isStored = false; !isStored;) {
      const [row] = await sql.query<{ metadata: string | null }>(`SELECT metadata FROM ${table} WHERE id = $1`, [
        thread.threadPk,
      ]);
      if (!row) return;
      const current = this.metadata.decode(row.metadata, thread);
      const next = updatedMetadata(current, update);
      if (JSON.stringify(next) === JSON.stringify(current)) return;
      const written = await sql.query(
        `UPDATE ${table} SET metadata = $3, metadata_digests = $4
        WHERE id = $1 AND metadata IS NOT DISTINCT FROM $2 RETURNING id`,
        [thread.threadPk, row.metadata, this.metadata.encode(next, thread), this.metadata.digests(next, thread.owner)],
      );
      isStored = written.length > 0;
    }
  }
}
