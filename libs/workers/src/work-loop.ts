import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable, type OnApplicationBootstrap, type OnModuleDestroy } from '@nestjs/common';
import { ActiveRuns } from '../../../src/runs/active/active-runs.js';
import { ApprovalHandlers } from './approvals/approval-handlers.js';
import { ApprovalQueue } from './approvals/approval-queue.js';
import { ApprovalWorker } from './approvals/approval.worker.js';
import { EndingHandlers } from './endings/ending-handlers.js';
import { EndingStore } from './endings/ending.store.js';
import { EndingWorker } from './endings/ending.worker.js';
import { Coalesced } from './jobs/coalesced.js';
import { JobConsumer, type JobHandler } from './jobs/job-consumer.js';
import { Jobs, type QueueName } from './jobs/jobs.js';
import { ContinuationWorker } from './runs/continuation.worker.js';
import { QueuedRunWorker } from './runs/queued-run.worker.js';
import { SchedulesService } from './schedules/schedules.service.js';
import { WorkerSettings } from './workers.options.js';

const POLL_MS = 1000;
/** Behind a pooler, no wake-up comes from other replicas. */
const POLL_WITHOUT_WAKEUPS_MS = 250;
/** What a shutdown cuts short after that, another replica does again. */
const SHUTDOWN_WAIT_MS = 5000;

/** Keeps this replica's workers going from the boot until the shutdown. */
@Injectable()
export class WorkLoop implements OnApplicationBootstrap, OnModuleDestroy {
  private readonly timers: NodeJS.Timeout[] = [];
  private consumers: JobConsumer<QueueName>[] = [];
  private sweeps: Coalesced[] = [];

  constructor(
    private readonly settings: WorkerSettings,
    private readonly jobs: Jobs,
    private readonly activeRuns: ActiveRuns,
    private readonly runs: QueuedRunWorker,
    private readonly continuations: ContinuationWorker,
    private readonly endings: EndingWorker,
    private readonly endingStore: EndingStore,
    private readonly handlers: EndingHandlers,
    private readonly schedules: SchedulesService,
    private readonly approvals: ApprovalQueue,
    private readonly approvalWorker: ApprovalWorker,
    private readonly approvalHandlers: ApprovalHandlers,
  ) {}

  onApplicationBootstrap(): void {
    if (!this.settings.work) return;
    const isStopped = (): boolean => this.activeRuns.isDraining;
    const hears = this.handlers.names.length > 0;
    const workers: JobHandler<QueueName>[] = [this.runs, this.continuations, ...(hears ? [this.endings] : [])];
    if (this.approvalHandlers.names.length) workers.push(this.approvalWorker);
    this.consumers = workers.map((worker) => new JobConsumer(this.jobs, worker, isStopped));
    this.sweeps = [
      new Coalesced('Looking for runs to continue', () => this.continuations.sweep()),
      new Coalesced('Starting scheduled runs', async () => !isStopped() && this.schedules.startDue()),
      new Coalesced('Expiring approvals', () => this.approvals.expire()),
      new Coalesced('Announcing approvals', () => this.approvals.announce()),
      ...(hears ? [this.endingStore.relay] : []),
    ];
    const { listens, isEmbedded } = this.jobs.database;
    this.every(listens || isEmbedded ? POLL_MS : POLL_WITHOUT_WAKEUPS_MS, () =>
      this.consumers.forEach((each) => each.poll()),
    );
    this.every(POLL_MS, () => this.sweeps.forEach((each) => each.run()));
  }

  async onModuleDestroy(): Promise<void> {
    await this.activeRuns.drain();
    this.timers.forEach(clearInterval);
    const work = [...this.consumers.map((each) => each.idle()), ...this.sweeps.map(async (each) => each.idle)];
    await Promise.race([Promise.all(work), sleep(SHUTDOWN_WAIT_MS, undefined, { ref: false })]);
  }

  /** The timer keeps an app without a server alive. */
  private every(intervalMs: number, step: () => void): void {
    this.timers.push(setInterval(step, intervalMs));
    step();
  }
}
