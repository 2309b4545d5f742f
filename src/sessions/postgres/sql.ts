import pg from 'pg';
import { digest } from '../../protocol/json.js';
import { StoreTimeoutError, StoreUnavailableError } from '../errors.js';
import { Outages, READ_ONLY } from './outages.js';

/** `statement_timeout`, `lock_timeout` and `transaction_timeout`. */
const TIMED_OUT = new Set(['57014', '55P03', '25P04']);
/** Connection, login, resource, operator and system errors, a primary that became a standby, and a transaction left idle. */
const UNAVAILABLE = /^(08|28|3D|53|57|58|25006|25P03)/;
/** A transaction-mode pooler sent a named statement to a connection that has, or lacks, that name. */
const POOLER = new Set(['42P05', '26000']);

/** How long a transaction may wait for its next statement. */
const IDLE_MS = 5000;

const { BOOL, INT4, FLOAT8, TIMESTAMPTZ } = pg.types.builtins;
const PARSERS: Record<number, ((text: string) => unknown) | undefined> = {
  [BOOL]: (text) => text === 't',
  [INT4]: Number,
  [FLOAT8]: Number,
  [TIMESTAMPTZ]: (text) => new Date(text),
};
/** The driver's parsers are global, and an app may have replaced them. Any other type is read as text. */
const types = { getTypeParser: (oid: number) => PARSERS[oid] ?? String } as pg.CustomTypesConfig;

export function sqlState(error: unknown): string | undefined {
  return typeof error === 'object' && error !== null && 'severity' in error
    ? (error as pg.DatabaseError).code
    : undefined;
}

/** Runs every statement of the store, so that time limits, type parsers and error classes are decided once. */
export class Sql {
  private readonly names = new Map<string, string>();

  constructor(
    private readonly pool: pg.Pool,
    /** Goes before each table's name. */
    readonly prefix: string,
    private readonly settings: { prepare: boolean; timeoutMs?: number },
    readonly outages: Outages = new Outages(),
    /** The connection of a transaction. */
    private readonly client?: pg.PoolClient,
  ) {}

  /** Prepares the statement where the connection allows it. */
  query<Row = unknown>(text: string, values: unknown[] = []): Promise<Row[]> {
    return this.send(text, values, this.settings.prepare ? this.nameOf(text) : undefined);
  }

  /** For a statement whose text varies, or whose best plan depends on its values. */
  queryUnprepared<Row = unknown>(text: string, values: unknown[] = []): Promise<Row[]> {
    return this.send(text, values);
  }

  /** Gives the work a connection of its own, and commits what it did unless it throws. */
  transaction<T>(work: (sql: Sql) => Promise<T>): Promise<T> {
    return this.onOneConnection(async (sql) => {
      // A replica that freezes must not keep its locks, for which other replicas' shared statements would wait.
      const limit = this.settings.timeoutMs ? `; SET LOCAL idle_in_transaction_session_timeout = ${IDLE_MS}` : '';
      await sql.foreign(`BEGIN ISOLATION LEVEL READ COMMITTED${limit}`);
      const result = await work(sql);
      await sql.query('COMMIT');
      return result;
    });
  }

  /** For another library's statements, which need the driver's own parsers. One can be a script with a transaction. */
  async foreign(text: string, values?: unknown[]): Promise<unknown[]> {
    if (!this.client) return this.onOneConnection((sql) => sql.foreign(text, values));
    const query = { text, values, query_timeout: this.settings.timeoutMs };
    const results = await this.client.query(query).catch((error: unknown) => Promise.reject(this.classified(error)));
    return [results].flat().flatMap(({ rows }) => rows as unknown[]);
  }

  async assertWritable(): Promise<void> {
    const [{ readOnly }] = await this.query<{ readOnly: boolean }>(
      `SELECT current_setting('transaction_read_only')::boolean AS "readOnly"`,
    );
    if (readOnly) throw this.outages.failed(new Error('transaction_read_only is on'), READ_ONLY);
    this.outages.assertResources();
  }

  private async send<Row>(text: string, values: unknown[], name?: string): Promise<Row[]> {
    const query = { name, text, values, types, query_timeout: this.settings.timeoutMs };
    try {
      const { rows } = await (this.client ?? this.pool).query(query);
      this.outages.succeeded(false);
      return rows as Row[];
    } catch (error) {
      const state = sqlState(error);
      if (name && state && POOLER.has(state)) {
        this.settings.prepare = false;
        return this.send(text, values);
      }
      throw this.classified(error);
    }
  }

  private async onOneConnection<T>(work: (sql: Sql) => Promise<T>): Promise<T> {
    let isBroken = false;
    const broke = (): void => void (isBroken = true);
    // Nothing else listens while the connection is out of the pool. Its statements get the error too.
    // In the callback, since an error in the packet that opens the connection comes before a promise would resolve.
    const client = await new Promise<pg.PoolClient>((resolve, reject) =>
      this.pool.connect((error, taken) => (taken ? resolve(taken.on('error', broke)) : reject(this.classified(error)))),
    );
    // Unprepared, since a name that a pooler does not know would abort the transaction.
    const sql = new Sql(this.pool, this.prefix, { ...this.settings, prepare: false }, this.outages, client);
    try {
      return await work(sql);
    } catch (error) {
      if (error instanceof StoreUnavailableError) broke();
      else await sql.query('ROLLBACK').catch(broke);
      throw error;
    } finally {
      client.release(isBroken);
      if (!isBroken) client.off('error', broke);
    }
  }

  private classified(error: unknown): unknown {
    const state = sqlState(error);
    if (state && TIMED_OUT.has(state)) return new StoreTimeoutError(error);
    if (state && !UNAVAILABLE.test(state)) return error;
    // A statement that meets the shutdown is no outage.
    return this.pool.ending ? new StoreUnavailableError(error) : this.outages.failed(error as Error, state);
  }

  /** Named by its text, so that a name never means two statements on a connection that replicas share. */
  private nameOf(text: string): string {
    let name = this.names.get(text);
    if (!name) this.names.set(text, (name = `agui_${digest(text)}`));
    return name;
  }
}
