import { AsyncResource } from 'node:async_hooks';
import { AguiException } from '../../protocol/errors.js';
import type { Sql } from './sql.js';

/** `payload` is JSON, or lines of it. */
type ColumnType = 'text' | 'bigint' | 'integer' | 'uuid' | 'boolean' | 'payload';
export type Columns<T> = Record<string, [ColumnType, (item: T) => string | number | boolean | undefined]>;

/** JSON never holds this character raw, so payloads can be joined by it instead of being escaped again. */
const SEPARATOR = '\x1e';
const MAX_ITEMS = 500;
const CROWD = 4;
const LINGER_MS = 5;
const MAX_CHARACTERS = 8 * 2 ** 20;

interface Waiting<Row> {
  values: unknown[];
  size: number;
  resolve(rows: Row[]): void;
  reject(error: unknown): void;
}

/**
 * Lets callers that arrive together share one statement and one commit. The statement reads them from
 * the relation `given`, and returns with each row the `n` of the caller that it is for.
 */
export class Batch<T, Row = unknown> {
  private readonly columns: Columns<T>[string][];
  private readonly text: string;
  private queue: Waiting<Row>[] = [];
  private busy = false;
  /** The last batch was large, so more callers are likely on their way. Without load, nobody waits for them. */
  private crowded = false;
  /** Shared work runs in the async context of the boot, not of whichever request came first. */
  private readonly schedule = AsyncResource.bind(() => {
    const drain = (): void => void this.drain();
    if (this.crowded) setTimeout(drain, LINGER_MS);
    else setImmediate(drain);
  });

  constructor(
    private readonly sql: Sql,
    columns: Columns<T>,
    statement: string,
  ) {
    this.columns = Object.values(columns);
    const arrays = this.columns.map(([type], index) =>
      type === 'payload' ? `string_to_array($${index + 1}::text, chr(30), '')` : `$${index + 1}::${type}[]`,
    );
    const given = `SELECT * FROM unnest(${arrays.join(', ')}) WITH ORDINALITY AS g(${Object.keys(columns).join(', ')}, n)`;
    // Every row passes the filter, but the planner expects one. It then finds rows by key, also while the tables
    // are small, and keeps one plan for batches of any size instead of planning each small batch anew.
    this.text = `WITH given AS (${given} WHERE sign(n) = 1)${statement}`;
  }

  run(item: T): Promise<Row[]> {
    const values = this.columns.map(([, read]) => read(item));
    const size = values.reduce<number>((sum, value) => sum + (typeof value === 'string' ? value.length : 0), 0);
    if (!this.busy) this.schedule();
    this.busy = true;
    return new Promise((resolve, reject) => this.queue.push({ values, size, resolve, reject }));
  }

  private async drain(): Promise<void> {
    let size = 0;
    const end = this.queue.findIndex(
      (item, index) => index === MAX_ITEMS || (size += item.size) - item.size > MAX_CHARACTERS,
    );
    const items = this.queue.splice(0, end === -1 ? this.queue.length : end);
    this.crowded = items.length >= CROWD;
    await this.execute(items);
    // V8 may keep these holders, dead, in the old generation, and would copy their payloads there too.
    for (const item of items) item.values.length = 0;
    if (this.queue.length) this.schedule();
    else this.busy = false;
  }

  private async execute(items: Waiting<Row>[]): Promise<void> {
    const values = this.columns.map(([type], index) => {
      const column = items.map((item) => item.values[index]);
      return type === 'payload' ? column.join(SEPARATOR) : column;
    });
    try {
      const rows = items.map((): Row[] => []);
      for (const row of await this.sql.query<Row & { n: string }>(this.text, values)) rows[Number(row.n) - 1].push(row);
      items.forEach((item, index) => item.resolve(rows[index]));
    } catch (error) {
      const unreachable = error instanceof AguiException;
      if (unreachable) items = items.concat(this.queue.splice(0));
      if (unreachable || items.length === 1) for (const item of items) item.reject(error);
      // One caller's bad row, or a deadlock, must not fail the others.
      else for (const item of items) await this.execute([item]);
    }
    values.length = 0;
  }
}
