import { EntryCodec, type Entry, type NameRange } from '../entry-codec.js';
import type { PayloadCodec } from '../payload-codec.js';
import type { Lease, ThreadRef } from '../stored.js';
import { HOLDS_LEASE, leaseValues } from './leases.js';
import type { Sql } from './sql.js';

interface EntryRow {
  key: string;
  value: string;
}

const only = (name: string): NameRange => [name, `${name}\x01`];

/** What a thread keeps under names: its states, and its adapters' records. */
export class ThreadEntries {
  private readonly states: EntryCodec;
  private readonly records: EntryCodec;

  constructor(
    private readonly sql: Sql,
    codec: PayloadCodec,
  ) {
    this.states = new EntryCodec(codec, 'state');
    this.records = new EntryCodec(codec, 'record');
  }

  async readState(thread: ThreadRef, digest: string): Promise<string | undefined> {
    const { states } = this;
    const first = async (ranges: NameRange[]): Promise<EntryRow | undefined> =>
      (await this.read('agui_states', thread, ranges, 1))[0];
    // The usual name goes first and alone, so that no plain digest reaches the database's log without need.
    const row =
      (await first([only(states.encodeName(digest, thread))])) ??
      (await first(states.storedNames(digest, thread).map(only))) ??
      (await first(states.foreignRanges()));
    return row && states.decode([row.key, row.value], thread)[1];
  }

  async listRecords(thread: ThreadRef, prefixes: string[]): Promise<Entry[]> {
    const { records } = this;
    const ranges = [...prefixes.flatMap((prefix) => records.rangesOf(prefix, thread)), ...records.foreignRanges()];
    const rows = await this.read('agui_records', thread, ranges);
    return rows
      .map(({ key, value }) => records.decode([key, value], thread))
      .filter(([name]) => prefixes.some((prefix) => name.startsWith(prefix)))
      .sort(([a], [b]) => (a < b ? -1 : 1));
  }

  async putRecords(lease: Lease, entries: [string, string | null][]): Promise<boolean> {
    const { sql, records } = this;
    const s = sql.prefix;
    // A record has one row, so a write also removes it from under other keys.
    const rows = [...new Map(entries)].flatMap(([name, value]) => {
      const current = records.encodeName(name, lease);
      return records.storedNames(name, lease).map((key) => ({
        key,
        value: key === current && value !== null ? records.encodeValue([name, value], lease) : null,
      }));
    });
    const held = await sql.query(
      `WITH held AS (SELECT FROM ${s}agui_runs WHERE ${HOLDS_LEASE} FOR SHARE
      ), given AS (SELECT g.* FROM held, unnest($5::text[], $6::text[]) AS g(key, value)
      ), removed AS (
        DELETE FROM ${s}agui_records WHERE thread = $1 AND key = ANY(ARRAY(SELECT key FROM given WHERE value IS NULL))
      ), written AS (
        INSERT INTO ${s}agui_records (thread, key, seq, value) SELECT $1, key, $2, value FROM given WHERE value IS NOT NULL
        ON CONFLICT (thread, key) DO UPDATE SET value = excluded.value
      ) SELECT FROM held`,
      [...leaseValues(lease), rows.map(({ key }) => key), rows.map(({ value }) => value)],
    );
    return held.length > 0;
  }

  private read(table: string, thread: ThreadRef, ranges: NameRange[], limitPerRange?: number): Promise<EntryRow[]> {
    return this.sql.query(
      `SELECT DISTINCT ON (r.key) r.key, r.value FROM unnest($2::text[], $3::text[]) AS range(low, high), LATERAL (
        SELECT key, value FROM ${this.sql.prefix}${table} WHERE thread = $1 AND key >= low AND key < high LIMIT $4
      ) r`,
      [thread.threadPk, ranges.map(([from]) => from), ranges.map(([, to]) => to), limitPerRange],
    );
  }
}
