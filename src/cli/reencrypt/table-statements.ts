import type { EncryptionKey } from '../../encryption/encryption-key.js';
import { ENCRYPTED, tagOf } from '../../sessions/payload-codec.js';
import type { Sql } from '../../sessions/postgres/sql.js';
import type { ThreadKey } from '../../sessions/stored.js';
import type { PayloadTable } from './payload-tables.js';

export interface ScannedRow {
  /** The primary key, as a JSON array. */
  position: string;
  ctid: string;
  /** One of its payloads is not encrypted as the current key would. */
  stale: boolean;
  bytes: number;
}

export interface RowVersion {
  ctid: string;
  xmin: string;
  thread: string;
}

export type Values = Record<string, string | null>;

/** The statements that re-encrypt one table. None waits for a lock, so none can deadlock with the app. */
export class TableStatements {
  private readonly name: string;
  /** The table that says whose a row is. */
  private readonly owners: string;
  private readonly columns: string[];
  /** The type of each column that is written. */
  private readonly written: [column: string, type: string][];

  constructor(
    private readonly sql: Sql,
    private readonly table: PayloadTable,
    private readonly current: EncryptionKey | undefined,
  ) {
    this.name = sql.prefix + table.name;
    this.owners = table.standalone ? this.name : `${sql.prefix}agui_threads`;
    this.columns = [...Object.keys(table.payloads), ...(table.entries ? ['key'] : [])];
    this.written = this.columns.map((column) => [column, 'text']);
    if (table.metadataDigests) this.written.push(['metadata_digests', 'text[]']);
  }

  /** The rows after a position, without their content. Those of a deleted thread only wait to be purged. */
  scan(after: string | undefined, limit: number): Promise<ScannedRow[]> {
    const { primaryKey } = this.table;
    const payloads = Object.keys(this.table.payloads);
    const key = primaryKey.map((column) => `r.${column}`).join(', ');
    const stale = payloads.map((column) => `${this.current ? 'NOT ' : ''}starts_with(r.${column}, $1)`);
    return this.sql.queryUnprepared(
      `SELECT json_build_array(${key}) AS position, r.ctid,
        (${stale.join(' OR ')}) IS TRUE AND (SELECT true FROM ${this.owners} WHERE id = r.${primaryKey[0]}) AS stale,
        ${payloads.map((column) => `coalesce(octet_length(r.${column}), 0)`).join(' + ')} AS bytes
      FROM ${this.name} r ${after ? `WHERE (${key}) > (${primaryKey.map((_, index) => `$${index + 3}`).join(', ')})` : ''}
      ORDER BY ${key} LIMIT $2`,
      [this.current ? tagOf(this.current) : ENCRYPTED, limit, ...(JSON.parse(after ?? '[]') as unknown[])],
    );
  }

  read(ctids: string[]): Promise<(RowVersion & ThreadKey & Values)[]> {
    return this.sql.queryUnprepared(
      `SELECT r.ctid, r.xmin, t.id AS thread, t.tenant, t.user_id AS "userId", ${this.table.standalone ? 'NULL' : 't.thread_id'} AS "threadId",
        ${this.columns.map((column) => `r.${column}`).join(', ')}
      FROM ${this.name} r JOIN ${this.owners} t ON t.id = r.${this.table.primaryKey[0]}
      WHERE r.ctid = ANY($1::tid[])`,
      [ctids],
    );
  }

  /** Writes the rows that nobody has changed since they were read, and returns their number. */
  async write(rows: (RowVersion & Values)[]): Promise<number> {
    const s = this.sql.prefix;
    const skipLocked = 'FOR NO KEY UPDATE SKIP LOCKED';
    // A state can be stored under two keys. Then its copy under the current one stays.
    const isCopy = this.table.entries
      ? `EXISTS (SELECT FROM ${this.name} WHERE thread = g.thread AND key = g.key AND ctid <> g.ctid)`
      : 'false';
    // The app locks a thread or its newest run before it writes, so holding both keeps it out of the thread.
    const threadLocks = `LATERAL (SELECT id, last_seq FROM ${s}agui_threads WHERE id = g.thread ${skipLocked}) t,
      LATERAL (SELECT FROM ${s}agui_runs WHERE thread = t.id AND seq = t.last_seq ${skipLocked}) newest,`;
    const written = await this.sql.queryUnprepared(
      `WITH given AS (
        SELECT * FROM json_to_recordset($1)
          AS g(ctid tid, xmin xid, thread uuid, ${this.written.map((column) => column.join(' ')).join(', ')})
      ), locked AS MATERIALIZED (
        SELECT g.*, ${isCopy} AS is_copy FROM given g, ${this.table.standalone ? '' : threadLocks}
          LATERAL (SELECT FROM ${this.name} WHERE ctid = g.ctid AND xmin = g.xmin ${skipLocked}) unchanged
      ), removed AS (
        DELETE FROM ${this.name} WHERE ctid = ANY(ARRAY(SELECT ctid FROM locked WHERE is_copy))
      ), updated AS (
        UPDATE ${this.name} r SET ${this.written.map(([column]) => `${column} = g.${column}`).join(', ')}
        FROM locked g WHERE r.ctid = g.ctid AND r.ctid = ANY(ARRAY(SELECT ctid FROM locked WHERE NOT is_copy))
      ) SELECT FROM locked`,
      [JSON.stringify(rows)],
    );
    return written.length;
  }
}
