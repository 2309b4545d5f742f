import { setTimeout } from 'node:timers/promises';
import {
  Injectable,
  Logger,
  type OnApplicationShutdown,
  type OnModuleDestroy,
  type OnModuleInit,
} from '@nestjs/common';
import { AguiSettings } from '../../config/options.js';
import type { StopReason } from '../../sessions/run.store.js';
import { SessionRepository } from '../../sessions/session.repository.js';
import { keyText, type RunRef, type ThreadKey } from '../../sessions/stored.js';
import type { ActiveRun } from './active-run.js';
import { RunQueue } from './run-queue.js';
import { TransientMap } from './transient-map.js';

/** How often events are journalled, and how often a replica looks for news that no NOTIFY brought. */
export const TICK_MS = 250;
const COMMIT_GRACE_MS = 5000;
const IDLE_POLL_MS = 10;

/** This replica's runs: their heartbeat, their stop requests, and their draining at shutdown. */
@Injectable()
export class ActiveRuns implements OnModuleInit, OnModuleDestroy, OnApplicationShutdown {
  isDraining = false;
  private readonly logger = new Logger('AguiShutdown');
  private readonly byUid = new TransientMap<string, ActiveRun>();
  private readonly byKey = new TransientMap<string, ActiveRun>();
  private ticker?: NodeJS.Timeout;
  private polling = false;
  private mayHaveStops = false;
  private relays = 0;
  private drained?: Promise<void>;

  constructor(
    private readonly repository: SessionRepository,
    private readonly queue: RunQueue,
    private readonly settings: AguiSettings,
  ) {}

  onModuleInit(): void {
    this.ticker = setInterval(() => this.tick(), TICK_MS).unref();
    // Another replica has begun to follow the run, or asks it to stop.
    this.repository.journal.onWake((threadPk) => {
      for (const run of this.all()) {
        if (run.lease.threadPk !== threadPk) continue;
        run.watch();
        void this.obeyStops();
      }
    });
  }

  onModuleDestroy(): Promise<void> {
    return this.drain();
  }

  onApplicationShutdown(): void {
    clearInterval(this.ticker);
  }

  all(): ActiveRun[] {
    return this.byUid.values();
  }

  find({ uid }: RunRef): ActiveRun | undefined {
    return this.byUid.get(uid);
  }

  on(key: ThreadKey): ActiveRun | undefined {
    return this.byKey.get(keyText(key));
  }

  add(run: ActiveRun): void {
    run.shouldLeave = this.isDraining;
    this.byUid.set(run.lease.uid, run);
    this.byKey.set(keyText(run.command.key), run);
  }

  remove(run: ActiveRun): void {
    this.byUid.delete(run.lease.uid);
    if (this.on(run.command.key) === run) this.byKey.delete(keyText(run.command.key));
  }

  /** Stops a run on whichever replica has it. False if it is not running. */
  async stop(run: RunRef, reason: StopReason): Promise<boolean> {
    const local = this.find(run);
    if (local && !local.durable) return local.stop(reason);
    // Also for this replica's own durable run, which another would continue if this one died before its commit.
    const stopping = local?.stop(reason) && !local.isHandedOver;
    return (await this.repository.runs.requestStop(run, reason)) || stopping === true;
  }

  /** Keeps a shutdown waiting, within its grace period, for a stream whose client cannot rejoin. Returns what ends that. */
  relay(): () => void {
    this.relays++;
    return () => this.relays--;
  }

  /** Refuses new runs, and gives the active ones their grace period. It then hands over or cancels the rest. */
  drain(): Promise<void> {
    return (this.drained ??= this.endRuns());
  }

  private async endRuns(): Promise<void> {
    this.isDraining = true;
    this.queue.withdraw('shutdown', ({ control }) => !control.begun);
    for (const run of this.all()) run.shouldLeave = true;
    const { graceMs } = this.settings.shutdown;
    if (this.byUid.size)
      this.logger.log(`Waiting up to ${graceMs / 1000} s (shutdown.graceMs) for runs in progress: ${this.byUid.size}`);
    await this.idle(graceMs, () => this.relays > 0);
    this.queue.withdraw('shutdown', () => true);
    for (const run of this.all()) {
      if (run.durable) run.handOver();
      else run.stop('shutdown');
    }
    await this.idle(COMMIT_GRACE_MS);
    for (const run of this.all()) run.keeper.lose('database_unavailable');
  }

  /** Also waits for a run's first statement, so that the store is not closed before the run is known here. */
  private async idle(withinMs: number, hasMore = (): boolean => false): Promise<void> {
    const isBusy = (): boolean => this.byUid.size > 0 || this.queue.entries().some(({ control }) => control.begun);
    const deadline = performance.now() + withinMs;
    while ((isBusy() || hasMore()) && performance.now() < deadline) await setTimeout(IDLE_POLL_MS);
  }

  private tick(): void {
    const now = performance.now();
    // A younger run usually ends, with all its events, in one statement.
    const lasting = this.all().filter(({ startedAt }) => now - startedAt >= TICK_MS / 2);
    for (const run of lasting) run.tick(now);
    if (lasting.length) void this.obeyStops();
  }

  /** Reads one statement at a time. Calls that come during one share the next. */
  private async obeyStops(): Promise<void> {
    this.mayHaveStops = true;
    if (this.polling) return;
    this.polling = true;
    while (this.mayHaveStops) {
      this.mayHaveStops = false;
      // If the store is away, the runs' own writes notice.
      const requests = await this.repository.runs.stopRequests().catch(() => []);
      for (const { uid, reason } of requests) this.byUid.get(uid)?.stop(reason);
    }
    this.polling = false;
  }
}
