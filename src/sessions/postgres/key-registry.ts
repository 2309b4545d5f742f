import type { Keyring } from '../../encryption/keyring.js';
import type { Sql } from './sql.js';

export interface RegisteredKey {
  label: string;
  /** How much longer a replica may be writing with it. Not positive if none is. */
  inUseMs: number;
}

/** The keys that stored data may need, in `agui_keys`. It holds their labels, and never a key. */
export class KeyRegistry {
  private readonly table: string;
  private timer?: NodeJS.Timeout;

  constructor(
    private readonly sql: Sql,
    private readonly keyring: Keyring,
  ) {
    this.table = `${sql.prefix}agui_keys`;
  }

  list(): Promise<RegisteredKey[]> {
    return this.sql.queryUnprepared(
      `SELECT label, (extract(epoch FROM in_use_until - now()) * 1000)::float8 AS "inUseMs" FROM ${this.table} ORDER BY label`,
    );
  }

  /** Rejects unless this process has every key that the data may need. */
  async assertKnown(): Promise<void> {
    const missing = (await this.list()).filter(({ label }) => !this.keyring.find(label));
    if (!missing.length) return;
    const advice = 'A key can be removed once "npx nestjs-agui reencrypt" says that it is no longer needed.';
    throw new Error([...missing.map(({ label }) => this.keyring.explainMissing(label)), advice].join(' '));
  }

  /**
   * Notes the key that this replica writes with. With an interval, it keeps saying that the key is in use, so that a
   * re-encryption does not retire it.
   */
  async register(intervalMs = 0): Promise<void> {
    const { current } = this.keyring;
    if (!current) return;
    const renew = (): Promise<void> => this.markInUse(current.label, 2 * intervalMs);
    await renew().catch(async (error: unknown) => {
      // A database that is read-only for now need not stop the boot, if it knows the key already.
      if (!(await this.list()).some(({ label }) => label === current.label)) throw error;
    });
    // While a renewal fails, the replica writes nothing else either.
    if (intervalMs) this.timer = setInterval(() => void renew().catch(() => undefined), intervalMs).unref();
  }

  /** Forgets a key that no data needs, unless a replica has used it in the last `unusedMs`. */
  async retire(label: string, unusedMs: number): Promise<void> {
    await this.sql.queryUnprepared(
      `DELETE FROM ${this.table} WHERE label = $1 AND in_use_until <= now() - $2 * interval '1 millisecond'`,
      [label, unusedMs],
    );
  }

  close(): void {
    clearInterval(this.timer);
  }

  private async markInUse(label: string, forMs: number): Promise<void> {
    await this.sql.queryUnprepared(
      `INSERT INTO ${this.table} AS k (label, in_use_until) VALUES ($1, now() + $2 * interval '1 millisecond')
      ON CONFLICT (label) DO UPDATE SET in_use_until = greatest(k.in_use_until, excluded.in_use_until)`,
      [label, forMs],
    );
  }
}
