import pg from 'pg';
import { refusal } from '../../protocol/errors.js';
import { digest } from '../../protocol/json.js';

/** Connection, resource, operator and system errors, and a primary that became a standby. */
const UNAVAILABLE = /^(08|53|57|58|25006)/;
/** A transaction-mode pooler sent a named statement to a connection that has, or lacks, that name. */
const POOLER = new Set(['42P05', '26000']);

function sqlState(error: unknown): string | undefined {
  return typeof error === 'object' && error !== null && 'severity' in error
    ? (error as pg.DatabaseError).code
    : undefined;
}

/** Runs single statements, prepared where the connection allows it. */
export class Sql {
  private readonly names = new Map<string, string>();

  constructor(
    private readonly pool: pg.Pool,
    /** Goes before each table's name. */
    readonly prefix: string,
    private readonly settings: { prepare: boolean; timeoutMs?: number },
  ) {}

  async query<Row = unknown>(text: string, values: unknown[] = []): Promise<Row[]> {
    const name = this.settings.prepare ? this.nameOf(text) : undefined;
    const query = { name, text, values, query_timeout: this.settings.timeoutMs };
    try {
      return (await this.pool.query(query)).rows as Row[];
    } catch (error) {
      const state = sqlState(error);
      if (name && state && POOLER.has(state)) {
        this.settings.prepare = false;
        return this.query(text, values);
      }
      if (state && !UNAVAILABLE.test(state)) throw error;
      throw refusal('database_unavailable', 'The database cannot be reached. Try again shortly.', { cause: error });
    }
  }

  /** Named by its text, so that a name never means two statements on a connection that replicas share. */
  private nameOf(text: string): string {
    let name = this.names.get(text);
    if (!name) this.names.set(text, (name = `agui_${digest(text)}`));
    return name;
  }
}
