import { setTimeout } from 'node:timers/promises';
import { AguiException, runFailure, type SafeError } from '../../protocol/errors.js';
import type { ThreadRecords } from '../../interfaces/records.js';
import type { EndedRun, SessionRepository } from '../../sessions/session.repository.js';
import type { Lease } from '../../sessions/stored.js';
import { Journal } from './journal.js';

const RETRY_MS = 250;
const RENEWALS_PER_LEASE = 5;

/** A run's writes, for as long as it holds its lease. An outage shorter than the lease only delays them. */
export class LeasedWriter {
  readonly journal = new Journal();
  private appending?: Promise<void>;
  private renewing = false;
  private finishing = false;
  private lost?: SafeError;
  lastError: unknown;

  constructor(
    private readonly repository: SessionRepository,
    readonly lease: Lease,
    private readonly leaseMs: number,
    /** When the statement that last extended the lease was sent, which is never later than the store's view. */
    private renewedAt: number,
    private readonly onLost: (reason: SafeError) => void,
  ) {}

  tick(now: number): void {
    if (now - this.renewedAt > this.leaseMs) {
      // A store that has gone silent gives no error, only a renewal that is never answered.
      return this.lose(this.lastError || this.renewing ? 'database_unavailable' : 'run_lost');
    }
    void this.flush();
    if (!this.renewing && now - this.renewedAt > this.leaseMs / RENEWALS_PER_LEASE) void this.renew(now);
  }

  /** One append at a time, so that a slow store gets fewer and larger ones. */
  flush(): Promise<void> | undefined {
    if (this.finishing || this.lost || this.journal.unwrittenSize === 0) return undefined;
    return (this.appending ??= this.append());
  }

  async commit(): Promise<void> {
    const target = this.journal.lastEvent;
    while (this.journal.written < target && !this.finishing && !this.lost) {
      await this.flush();
      if (this.lastError) await setTimeout(RETRY_MS);
    }
  }

  /** Resolves to true once the run is committed; otherwise the lease is reported lost. */
  async finish(run: Omit<EndedRun, 'lease' | 'chunk'>): Promise<boolean> {
    this.finishing = true;
    while (!this.lost) {
      const chunk = this.journal.chunk();
      const held = await this.attempt(this.repository.finish({ lease: this.lease, chunk, ...run }));
      if (held && chunk) this.journal.confirm(chunk);
      if (held) return true;
      if (held === false) this.lose('run_lost');
      else if (this.lastError instanceof AguiException) await setTimeout(RETRY_MS);
      else this.lose('database_unavailable');
    }
    return false;
  }

  records(framework: string | undefined): ThreadRecords {
    const scope = `${framework}/`;
    return {
      list: async (...prefixes) => {
        const records = await this.repository.listRecords(
          this.lease.thread,
          prefixes.map((prefix) => scope + prefix),
        );
        return records.map(([key, value]) => [key.slice(scope.length), value]);
      },
      put: async (entries) => {
        const held = await this.repository.putRecords(
          this.lease,
          entries.map(([key, value]) => [scope + key, value]),
        );
        if (!held) throw new Error('The run has ended, so it can store nothing more.');
      },
    };
  }

  lose(code: 'run_lost' | 'database_unavailable'): void {
    if (this.lost) return;
    this.lost = runFailure(code);
    this.onLost(this.lost);
  }

  private async append(): Promise<void> {
    const chunk = this.journal.chunk()!;
    const held = await this.attempt(this.repository.append(this.lease, chunk));
    this.appending = undefined;
    if (held) this.journal.confirm(chunk);
    else if (held === false && !this.finishing) this.lose('run_lost');
  }

  private async renew(now: number): Promise<void> {
    this.renewing = true;
    const held = await this.attempt(this.repository.renew(this.lease));
    this.renewing = false;
    if (held) this.renewedAt = now;
    else if (held === false && !this.finishing) this.lose('run_lost');
  }

  /** Undefined if the store gave no answer. */
  private async attempt(write: Promise<boolean>): Promise<boolean | undefined> {
    try {
      const held = await write;
      this.lastError = undefined;
      return held;
    } catch (error) {
      this.lastError = error;
      return undefined;
    }
  }
}
