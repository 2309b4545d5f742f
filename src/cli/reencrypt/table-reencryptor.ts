import { setTimeout as sleep } from 'node:timers/promises';
import { isUndecryptable } from '../../encryption/errors.js';
import { EntryCodec } from '../../sessions/entry-codec.js';
import type { PayloadCodec } from '../../sessions/payload-codec.js';
import { BatchSize } from '../../sessions/postgres/batch-size.js';
import { MetadataCodec } from '../../sessions/postgres/metadata-codec.js';
import { sqlState, type Sql } from '../../sessions/postgres/sql.js';
import type { ThreadRef } from '../../sessions/stored.js';
import type { PayloadTable } from './payload-tables.js';
import { TableStatements, type RowVersion, type ScannedRow, type Values } from './table-statements.js';

const ROWS_PER_PAGE = 200;
/** The app's writes to a thread wait for the statement, so it stays short. A larger row goes alone. */
const BYTES_PER_STATEMENT = 2 ** 20;
const MAX_TRIES = 20;
const RETRY_STEP_MS = 25;
const UNIQUE_VIOLATION = '23505';

export interface Outcome {
  rewritten: number;
  /** Why something was left as it was. */
  problems: Set<string>;
}

/** Walks a table a page at a time. It leaves a page only once a fresh look at it finds nothing more to do. */
export class TableReencryptor {
  private readonly statements: TableStatements;
  private readonly pageSize = new BatchSize(ROWS_PER_PAGE);
  private readonly outcome: Outcome = { rewritten: 0, problems: new Set() };
  private readonly unreadable = new Set<string>();

  constructor(
    sql: Sql,
    private readonly codec: PayloadCodec,
    private readonly table: PayloadTable,
  ) {
    this.statements = new TableStatements(sql, table, codec.keyring.current);
  }

  async run(): Promise<Outcome> {
    let after: string | undefined;
    for (let tries = 0; ;) {
      const { page, stale, written } = await this.pageSize.run((limit) => this.rewritePage(after, limit));
      if (!page.length) return this.outcome;
      if (written < stale) await sleep(tries++ * RETRY_STEP_MS);
      if (stale && tries < MAX_TRIES) continue;
      if (stale) this.outcome.problems.add(`Some rows of ${this.table.name} stayed locked.`);
      after = page.at(-1)!.position;
      tries = 0;
    }
  }

  private async rewritePage(
    after: string | undefined,
    limit: number,
  ): Promise<{ page: ScannedRow[]; stale: number; written: number }> {
    const page = await this.statements.scan(after, limit);
    const stale = page.filter((row) => row.stale && !this.unreadable.has(row.ctid));
    let written = 0;
    for (const ctids of groupsOf(stale)) written += await this.rewrite(ctids);
    return { page, stale: stale.length, written };
  }

  private async rewrite(ctids: string[]): Promise<number> {
    // By their new identity, since one statement cannot give two copies of a state the same name.
    const rows = new Map<string, RowVersion & Values>();
    for (const { ctid, xmin, thread, tenant, userId, threadId, ...stored } of await this.statements.read(ctids)) {
      try {
        const values = this.recode(stored, { threadPk: thread, owner: { tenant, userId } });
        rows.set(thread + (values.key ?? ctid), { ...values, ctid, xmin, thread });
      } catch (error) {
        if (!isUndecryptable(error)) throw error;
        this.unreadable.add(ctid);
        this.outcome.problems.add(`${JSON.stringify({ tenant, userId, threadId })}: ${error.message}`);
      }
    }
    const written = await this.statements.write([...rows.values()]).catch((error: unknown) => {
      // The app has just stored the same state under the current key. The next try sees that.
      if (sqlState(error) === UNIQUE_VIOLATION) return 0;
      throw error;
    });
    this.outcome.rewritten += written;
    return written;
  }

  private recode(stored: Values, thread: ThreadRef): Values {
    const { codec, table } = this;
    if (table.entries) {
      const entries = new EntryCodec(codec, table.entries);
      const entry = entries.decode([stored.key!, stored.value!], thread);
      return { key: entries.encodeName(entry[0], thread), value: entries.encodeValue(entry, thread) };
    }
    const values = Object.fromEntries(
      Object.entries(table.payloads).map(([column, kind]) => [
        column,
        codec.encode(codec.decode(stored[column], thread, kind), thread, kind) ?? null,
      ]),
    );
    if (!table.metadataDigests) return values;
    const metadata = new MetadataCodec(codec);
    return {
      ...values,
      metadata_digests: metadata.digests(metadata.decode(stored.metadata, thread), thread.owner) ?? null,
    };
  }
}

function groupsOf(rows: ScannedRow[]): string[][] {
  const groups: string[][] = [];
  let room = 0;
  for (const { ctid, bytes } of rows) {
    if (!groups.length || bytes > room) {
      groups.push([]);
      room = BYTES_PER_STATEMENT;
    }
    groups.at(-1)!.push(ctid);
    room -= bytes;
  }
  return groups;
}
