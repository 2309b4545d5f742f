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

  /** Rejects unless this process has every key that the data may need. Then notes the key that it will write with. */
  async join(): Promise<void> {
    const labels = (await this.list()).map(({ label }) => label);
    const missing = labels.filter((label) => !this.keyring.find(label));
    if (missing.length) {
      const advice = 'A key can be removed once "npx nestjs-agui reencrypt" says that it is no longer needed.';
      throw new Error([...missing.map((label) => this.keyring.explainMissing(label)), advice].join(' '));
    }
    const { current } = this.keyring;
    if (current && !labels.includes(current.label)) await this.markInUse(0);
  }

  /** Keeps saying that the current key is in use, so that a re-encryption does not retire it. */
  async keepInUse(intervalMs: number): Promise<void> {
    if (!this.keyring.current) return;
    // While this fails, the replica writes nothing else either.
    const renew = (): Promise<void> => this.markInUse(2 * intervalMs).catch(() => undefined);
    await renew();
    this.timer = setInterval(() => void renew(), intervalMs).unref();
  }

  /** Forgets a key that no data needs. False if a replica has used it in the last `unusedMs`. */
  async retire(label: string, unusedMs: number): Promise<boolean> {
    const rows = await this.sql.queryUnprepared(
      `DELETE FROM ${this.table} WHERE label = $1 AND in_use_until <= now() - $2 * interval '1 millisecond' RETURNING 1`,
      [label, unusedMs],
    );
    return rows.length > 0;
  }

  close(): void {
    clearInterval(this.timer);
  }

  private async markInUse(forMs: number): Promise<void> {
    await this.sql.queryUnprepared(
      `INSERT INTO ${this.table} AS k (label, in_use_until) VALUES ($1, now() + $2 * interval '1 millisecond')
      ON CONFLICT (label) DO UPDATE SET in_use_until = greatest(k.in_use_until, excluded.in_use_until)`,
      [this.keyring.current!.label, forMs],
    );
  }
}
