import { AsyncResource } from 'node:async_hooks';
import { StoreUnavailableError } from '../errors.js';
import { PAYLOAD_SEPARATOR } from '../payload-codec.js';
import type { Sql } from './sql.js';

/** A `payload` comes from the codec, or is JSON. Payloads are joined by a separator instead of being escaped. */
type ColumnType = 'text' | 'bigint' | 'integer' | 'uuid' | 'payload';
export type Columns<T> = Record<string, [ColumnType, (item: T) => string | number | undefined]>;

/** A statement with steps that few items need. Postgres pays to set up each step, even one that gets no row. */
export interface Variants<T> {
  needs: Record<string, (item: T) => unknown>;
  /** The statement for a batch in which some item needs each of these steps. */
  with(steps: Set<string>): string;
}

const MAX_ITEMS = 500;
const CROWD = 4;
const LINGER_MS = 5;
/** A statement takes no more items once it has this much, and an item of this size travels alone. */
const MAX_CHARACTERS = 2 ** 20;

interface Waiting<Row> {
  values: unknown[];
  size: number;
  /** The optional steps that it needs, as bits. */
  steps: number;
  resolve(rows: Row[]): void;
  reject(error: unknown): void;
}

/** Sends what waits, one statement at a time. */
class Queue<Row> {
  readonly waiting: Waiting<Row>[] = [];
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
    private readonly maxItems: number,
    private readonly send: (items: Waiting<Row>[]) => Promise<void>,
  ) {}

  add(values: unknown[], size: number, steps: number): Promise<Row[]> {
    if (!this.busy) this.schedule();
    this.busy = true;
    return new Promise((resolve, reject) => this.waiting.push({ values, size, steps, resolve, reject }));
  }

  private async drain(): Promise<void> {
    let size = 0;
    const end = this.waiting.findIndex(
      (item, index) => index === this.maxItems || (size += item.size) - item.size > MAX_CHARACTERS,
    );
    const items = this.waiting.splice(0, end === -1 ? this.waiting.length : end);
    this.crowded = items.length >= CROWD;
    if (items.length) await this.send(items);
    if (this.waiting.length) this.schedule();
    else this.busy = false;
  }
}

/**
 * Lets callers that arrive together share one statement and one commit. The statement reads them from
 * the relation `given`, and returns with each row the `n` of the caller that it is for.
 */
export class Batch<T, Row = unknown> {
  private readonly columns: Columns<T>[string][];
  private readonly given: string;
  private readonly variants: Variants<T>;
  private readonly needs: ((item: T) => unknown)[];
  /** By their steps. */
  private readonly texts: string[] = [];
  private readonly shared = new Queue<Row>(MAX_ITEMS, (items) => this.execute(items));
  private readonly large = new Queue<Row>(1, (items) => this.execute(items));

  constructor(
    private readonly sql: Sql,
    columns: Columns<T>,
    statement: string | Variants<T>,
  ) {
    this.variants = typeof statement === 'string' ? { needs: {}, with: () => statement } : statement;
    this.needs = Object.values(this.variants.needs);
    this.columns = Object.values(columns);
    const separator = `chr(${PAYLOAD_SEPARATOR.charCodeAt(0)})`;
    const arrays = this.columns.map(([type], index) =>
      type === 'payload' ? `string_to_array($${index + 1}::text, ${separator}, '')` : `$${index + 1}::${type}[]`,
    );
    const given = `SELECT * FROM unnest(${arrays.join(', ')}) WITH ORDINALITY AS g(${Object.keys(columns).join(', ')}, n)`;
    // Every row passes the filter, but the planner expects one. It then finds rows by key, also while the tables
    // are small, and keeps one plan for batches of any size instead of planning each small batch anew.
    this.given = `WITH given AS (${given} WHERE sign(n) = 1)`;
  }

  /** A large item, or one that expects a `largeResult`, goes alone, so that the others do not wait behind it. */
  run(item: T, largeResult = false): Promise<Row[]> {
    const values = this.columns.map(([, read]) => read(item));
    const size = values.reduce<number>((sum, value) => sum + (typeof value === 'string' ? value.length : 0), 0);
    const steps = this.needs.reduce((bits, isNeeded, at) => (isNeeded(item) ? bits | (1 << at) : bits), 0);
    return (largeResult || size > MAX_CHARACTERS ? this.large : this.shared).add(values, size, steps);
  }

  private textFor(items: Waiting<Row>[]): string {
    const bits = items.reduce((all, { steps }) => all | steps, 0);
    const steps = (): string[] => Object.keys(this.variants.needs).filter((_, at) => bits & (1 << at));
    return (this.texts[bits] ??= this.given + this.variants.with(new Set(steps())));
  }

  private async execute(items: Waiting<Row>[]): Promise<void> {
    const values = this.columns.map(([type], index) => {
      const column = items.map((item) => item.values[index]);
      return type === 'payload' ? column.join(PAYLOAD_SEPARATOR) : column;
    });
    try {
      const rows = items.map((): Row[] => []);
      for (const row of await this.sql.query<Row & { n: string }>(this.textFor(items), values))
        rows[Number(row.n) - 1].push(row);
      items.forEach((item, index) => {
        // V8 may keep these holders, dead, in the old generation, and would copy their payloads there too.
        item.values.length = 0;
        item.resolve(rows[index]);
      });
    } catch (error) {
      this.fail(items, error);
    }
    values.length = 0;
  }

  private fail(items: Waiting<Row>[], error: unknown): void {
    if (error instanceof StoreUnavailableError) {
      for (const item of items.concat(this.shared.waiting.splice(0), this.large.waiting.splice(0))) item.reject(error);
    } else if (items.length === 1) {
      items[0].reject(error);
    } else {
      // One caller's bad row, timeout or deadlock must not fail the others. The queue goes on meanwhile.
      for (const item of items) void this.execute([item]);
    }
  }
}
