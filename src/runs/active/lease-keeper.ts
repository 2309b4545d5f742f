import { setTimeout } from 'node:timers/promises';
import { runFailure, type SafeError } from '../../protocol/errors.js';
import { StoreUnavailableError } from '../../sessions/errors.js';
import type { RunStore } from '../../sessions/run.store.js';
import type { Lease } from '../../sessions/stored.js';

const RENEWALS_PER_LEASE = 5;
const RETRY_MS = 250;
/** For a write that a working store refuses. A deadlock or a busy moment passes; a value that is too large does not. */
const TRIES = 3;

/** Holds a run's lease, and makes its writes last through any outage that is shorter than the lease. */
export class LeaseKeeper {
  /** Set once the run can write nothing more. Whichever replica recovers it then has the last word. */
  lost?: SafeError;
  /** Why the latest write or renewal failed, until one succeeds. */
  lastError: unknown;
  /** The commit ends the lease, so a renewal that fails meanwhile means nothing. */
  committing = false;
  private renewing = false;

  constructor(
    private readonly store: RunStore,
    readonly lease: Lease,
    private readonly leaseMs: number,
    /** When the statement that last extended the lease was sent, which is never later than the store's view. */
    private renewedAt: number,
    private readonly onLost: () => void,
  ) {}

  tick(now: number): void {
    if (now - this.renewedAt > this.leaseMs) {
      // A store that has gone silent gives no error, only a renewal that is never answered.
      return this.lose(this.lastError || this.renewing ? 'database_unavailable' : 'run_lost');
    }
    if (!this.renewing && now - this.renewedAt > this.leaseMs / RENEWALS_PER_LEASE) void this.renew(now);
  }

  /** Resolves to true once the write is made, and to false if the lease is lost. Rejects if the store refuses it. */
  async write(statement: () => Promise<boolean>): Promise<boolean> {
    const startedAt = performance.now();
    for (let refusals = 0; !this.lost; await setTimeout(RETRY_MS)) {
      try {
        const held = await statement();
        this.lastError = undefined;
        if (!held) this.lose('run_lost');
        return held;
      } catch (error) {
        this.lastError = error;
        // In a real outage the lease runs out first. If it lives on, the store takes everything but this write.
        const isOutage = error instanceof StoreUnavailableError;
        if (isOutage ? performance.now() - startedAt > 2 * this.leaseMs : ++refusals === TRIES) throw error;
      }
    }
    return false;
  }

  lose(code: 'run_lost' | 'database_unavailable' | 'thread_not_found'): void {
    this.lost ??= runFailure(code);
    this.onLost();
  }

  private async renew(now: number): Promise<void> {
    this.renewing = true;
    try {
      if (await this.store.renew(this.lease)) this.renewedAt = now;
      else if (!this.committing) this.lose('run_lost');
      this.lastError = undefined;
    } catch (error) {
      this.lastError = error;
    }
    this.renewing = false;
  }
}
