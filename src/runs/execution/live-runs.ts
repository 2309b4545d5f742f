import { Injectable, type OnApplicationShutdown, type OnModuleDestroy, type OnModuleInit } from '@nestjs/common';
import { filter, firstValueFrom, merge, Subject, timer } from 'rxjs';
import { AguiSettings } from '../../config/options.js';
import { SessionRepository } from '../../sessions/session.repository.js';
import type { RunRef, ThreadKey } from '../../sessions/stored.js';
import { keyText } from '../planning/thread-cache.js';
import { TransientMap } from '../transient-map.js';
import type { LiveRun } from './live-run.js';

/** How often events are journalled, and how often a replica looks for news that no NOTIFY brought. */
export const TICK_MS = 250;
const COMMIT_GRACE_MS = 5000;

/** This replica's runs: their heartbeat, their stop requests, and their draining at shutdown. */
@Injectable()
export class LiveRuns implements OnModuleInit, OnModuleDestroy, OnApplicationShutdown {
  /** Emits when the shutdown begins. */
  readonly draining = new Subject<void>();
  isDraining = false;
  private readonly byThread = new TransientMap<string, LiveRun>();
  private readonly byKey = new TransientMap<string, LiveRun>();
  private readonly changed = new Subject<void>();
  /** Runs whose first statement is under way. */
  private beginning = 0;
  private ticker?: NodeJS.Timeout;
  private polling = false;
  private drained?: Promise<void>;

  constructor(
    private readonly repository: SessionRepository,
    private readonly settings: AguiSettings,
  ) {}

  onModuleInit(): void {
    this.ticker = setInterval(() => this.tick(), TICK_MS).unref();
    this.repository.onWake((thread) => void (this.byThread.get(thread) && this.obeyStops()));
  }

  onModuleDestroy(): Promise<void> {
    return this.drain();
  }

  /** Refuses new runs, gives the live ones their grace period, then cancels and commits the rest. */
  drain(): Promise<void> {
    return (this.drained ??= this.endRuns());
  }

  private async endRuns(): Promise<void> {
    this.isDraining = true;
    this.draining.next();
    await this.idle(this.settings.shutdown.graceMs);
    for (const run of this.all()) run.stop('deadline');
    await this.idle(COMMIT_GRACE_MS);
    for (const run of this.all()) run.writer.lose('database_unavailable');
  }

  onApplicationShutdown(): void {
    clearInterval(this.ticker);
  }

  all(): LiveRun[] {
    return this.byThread.values();
  }

  find({ thread, seq }: RunRef): LiveRun | undefined {
    const run = this.byThread.get(thread);
    return run?.writer.lease.seq === seq ? run : undefined;
  }

  on(key: ThreadKey): LiveRun | undefined {
    return this.byKey.get(keyText(key));
  }

  /** Keeps a shutdown from closing the store between a run's first statement and its registration. */
  async whileBeginning<T>(begin: () => Promise<T>): Promise<T> {
    this.beginning++;
    try {
      return await begin();
    } finally {
      this.beginning--;
      this.changed.next();
    }
  }

  add(run: LiveRun): void {
    this.byThread.set(run.writer.lease.thread, run);
    this.byKey.set(keyText(run.request.key), run);
  }

  remove(run: LiveRun): void {
    if (this.find(run.writer.lease) === run) this.byThread.delete(run.writer.lease.thread);
    if (this.on(run.request.key) === run) this.byKey.delete(keyText(run.request.key));
    this.changed.next();
  }

  /** Stops a run on whichever replica has it. False if it is not running. */
  async stop(ref: RunRef): Promise<boolean> {
    return this.find(ref)?.stop('stop') ?? this.repository.requestStop(ref);
  }

  private tick(): void {
    const now = performance.now();
    let lasting = false;
    for (const run of this.byThread.values()) {
      // A run this young usually ends, with all its events, in one statement.
      if (now - run.startedAt < TICK_MS / 2) continue;
      lasting = true;
      run.writer.tick(now);
      if (now - run.startedAt > this.settings.limits.runMs) run.stop('deadline');
    }
    if (!lasting || this.polling) return;
    this.polling = true;
    void this.obeyStops().then(() => (this.polling = false));
  }

  private async obeyStops(): Promise<void> {
    // If the store is away, the runs' own writes notice.
    const tokens = new Set(await this.repository.stopRequests().catch(() => []));
    if (tokens.size) for (const run of this.all()) if (tokens.has(run.writer.lease.token)) run.stop('stop');
  }

  private async idle(withinMs: number): Promise<void> {
    const isIdle = (): boolean => this.byThread.size === 0 && this.beginning === 0;
    if (!isIdle()) await firstValueFrom(merge(this.changed.pipe(filter(isIdle)), timer(withinMs)));
  }
}
