import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable, Logger, type OnModuleDestroy, type OnModuleInit } from '@nestjs/common';
import { BlobsService } from '../../blobs/blobs.service.js';
import { AguiSettings } from '../../config/options.js';
import { ThreadCache } from '../../history/thread-cache.js';
import { StoreUnavailableError } from '../../sessions/errors.js';
import type { AbandonedRun } from '../../sessions/run.store.js';
import { SessionRepository } from '../../sessions/session.repository.js';
import { stackOf } from '../command/run-log.js';
import { isLarge, RecoveryService } from './recovery.service.js';

const RECOVERY_INTERVAL_MS = 2000;
const EXPIRY_INTERVAL_MS = 60_000;
/** Rare, because it scans the threads. */
const THREAD_EXPIRY_INTERVAL_MS = 10 * 60_000;
/** Whatever is cut short by a shutdown, another replica does again. */
const SHUTDOWN_WAIT_MS = 1000;

/** What every replica does for all: it ends the runs of dead replicas, and expires old events, threads and blobs. */
@Injectable()
export class MaintenanceService implements OnModuleInit, OnModuleDestroy {
  private readonly logger = new Logger('AguiMaintenance');
  private readonly timers: NodeJS.Timeout[] = [];
  private readonly underWay = new Set<Promise<void>>();
  private stopped = false;

  constructor(
    private readonly repository: SessionRepository,
    private readonly cache: ThreadCache,
    private readonly recovery: RecoveryService,
    private readonly blobs: BlobsService,
    private readonly settings: AguiSettings,
  ) {}

  onModuleInit(): void {
    const { timing, retention } = this.settings;
    this.every(Math.min(RECOVERY_INTERVAL_MS, timing.leaseMs / 4), async () => {
      const abandoned = await this.repository.runs.claimAbandoned();
      const recover = (run: AbandonedRun): Promise<void> =>
        this.recovery.recover(run).catch((error: unknown) => this.report(error));
      await Promise.all(abandoned.filter((run) => !isLarge(run)).map(recover));
      // One at a time, since each can hold a whole run's output. Those whose lease runs out are claimed again.
      for (const run of abandoned.filter(isLarge)) await recover(run);
      return abandoned.length > 0;
    });
    this.every(Math.min(EXPIRY_INTERVAL_MS, Math.max(retention.eventsMs, 100)), () => {
      this.cache.forgetIdle();
      return this.repository.journal.expire(retention.eventsMs);
    });
    this.every(EXPIRY_INTERVAL_MS, () => this.repository.threads.purge());
    const { threadsMs, uploadsMs, approvalsMs } = retention;
    const sweepMs = Math.min(EXPIRY_INTERVAL_MS, Math.max(Math.min(uploadsMs, threadsMs ?? Infinity), 100));
    this.every(sweepMs, () => this.blobs.sweep());
    if (approvalsMs) {
      const intervalMs = Math.min(EXPIRY_INTERVAL_MS, Math.max(approvalsMs, 100));
      this.every(intervalMs, () => this.repository.approvals.expire(approvalsMs));
    }
    if (threadsMs) {
      const intervalMs = Math.min(THREAD_EXPIRY_INTERVAL_MS, Math.max(threadsMs, 100));
      this.every(intervalMs, () => this.repository.threads.expire(threadsMs));
    }
  }

  async onModuleDestroy(): Promise<void> {
    this.stopped = true;
    for (const timer of this.timers) clearInterval(timer);
    await Promise.race([Promise.all(this.underWay), sleep(SHUTDOWN_WAIT_MS, undefined, { ref: false })]);
  }

  /** Repeats a step at once for as long as it says that there may be more. */
  private every(intervalMs: number, step: () => Promise<boolean>): void {
    let round: Promise<void> | undefined;
    const work = async (): Promise<void> => {
      try {
        while ((await step()) && !this.stopped);
      } catch (error) {
        this.report(error);
      }
      this.underWay.delete(round!);
      round = undefined;
    };
    this.timers.push(setInterval(() => this.underWay.add((round ??= work())), intervalMs).unref());
  }

  private report(error: unknown): void {
    // The store logs an outage once, which is better than every two seconds.
    if (!(error instanceof StoreUnavailableError)) this.logger.error('Maintenance failed', stackOf(error));
  }
}
