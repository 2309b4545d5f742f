import type { AguiBlobStore } from '../../interfaces/blob-store.js';
import { BatchSize } from './batch-size.js';
import type { Database } from './database.js';
import type { Sql } from './sql.js';

/** One statement moves one chunk, so that a blob of any size fits a time limit and never holds a connection. */
const CHUNK_BYTES = 768 * 2 ** 10;
const CHUNKS_PER_DELETION = 64;

export class PostgresBlobStore implements AguiBlobStore {
  private readonly sql: Sql;
  private readonly chunks: string;
  private readonly deletionSize = new BatchSize(CHUNKS_PER_DELETION);

  constructor({ sql }: Database) {
    this.sql = sql;
    this.chunks = `${sql.prefix}agui_blob_chunks`;
  }

  async put(key: string, bytes: AsyncIterable<Uint8Array>): Promise<void> {
    // One buffer serves every chunk, since garbage in buffers soon costs a full collection.
    const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
    let [ordinal, length] = [0, 0];
    const insert = async (): Promise<void> => {
      const values = [key, ordinal++, chunk.subarray(0, length)];
      await this.sql.query(`INSERT INTO ${this.chunks} (blob, ordinal, bytes) VALUES ($1, $2, $3)`, values);
      length = 0;
    };
    for await (let rest of bytes) {
      while (rest.length) {
        const part = rest.subarray(0, CHUNK_BYTES - length);
        chunk.set(part, length);
        rest = rest.subarray(part.length);
        if ((length += part.length) === CHUNK_BYTES) await insert();
      }
    }
    if (length) await insert();
  }

  async *get(key: string): AsyncIterable<Uint8Array> {
    for (let ordinal = 0; ; ordinal++) {
      const [row] = await this.sql.queryUnprepared<{ base64: string }>(
        `SELECT encode(bytes, 'base64') AS base64 FROM ${this.chunks} WHERE blob = $1 AND ordinal = $2`,
        [key, ordinal],
      );
      if (!row) return;
      yield Buffer.from(row.base64, 'base64');
    }
  }

  async delete(key: string): Promise<void> {
    const deleteSome = (limit: number): Promise<unknown[]> =>
      this.sql.queryUnprepared(
        `WITH found AS MATERIALIZED (SELECT ordinal FROM ${this.chunks} WHERE blob = $1 ORDER BY ordinal LIMIT $2
        ), deleted AS (DELETE FROM ${this.chunks} WHERE blob = $1 AND ordinal IN (SELECT ordinal FROM found)
        ) SELECT FROM found`,
        [key, limit],
      );
    while ((await this.deletionSize.run(deleteSome)).length);
  }
}
