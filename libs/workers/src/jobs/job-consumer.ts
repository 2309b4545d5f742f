import type { Job } from 'pg-boss';
import { Coalesced } from './coalesced.js';
import { HEARTBEAT_SECONDS, type JobData, type Jobs, type QueueName } from './jobs.js';
import { report } from './log.js';

export interface JobHandler<Name extends QueueName> {
  readonly queue: Name;
  /** How many jobs of one group all replicas work on at once. */
  readonly groupLimit?: number;
  /** How many more jobs it takes beside those in hand. */
  room(inHand: number): number;
  /** If it rejects, the job is delivered again, with backoff. */
  handle(job: Job<JobData[Name]>): Promise<void>;
}

/** Takes one queue's jobs. It fetches by itself, because pg-boss's own loop sleeps between two jobs. */
export class JobConsumer<Name extends QueueName> {
  private readonly inHand = new Map<Job<JobData[Name]>, Promise<void>>();
  private readonly fetching: Coalesced;
  private touchedAt = performance.now();

  constructor(
    private readonly jobs: Jobs,
    private readonly handler: JobHandler<Name>,
    private readonly isStopped: () => boolean,
  ) {
    this.fetching = new Coalesced(`Fetching ${handler.queue}`, () => this.fetch());
    jobs.onWake(handler.queue, this.fetching.run);
  }

  /** Looks for jobs that no wake-up has announced, and keeps those in hand. */
  poll(): void {
    this.fetching.run();
    if (!this.inHand.size || performance.now() - this.touchedAt < (HEARTBEAT_SECONDS * 1000) / 4) return;
    this.touchedAt = performance.now();
    const held = [...this.inHand.keys()];
    this.jobs.boss.touch(this.handler.queue, held).catch((error: unknown) => report('A heartbeat failed', error));
  }

  async idle(): Promise<void> {
    await this.fetching.idle;
    await Promise.all(this.inHand.values());
  }

  private async fetch(): Promise<boolean> {
    const { queue, groupLimit } = this.handler;
    const batchSize = this.isStopped() ? 0 : this.handler.room(this.inHand.size);
    if (batchSize <= 0) return false;
    const fetched = await this.jobs.boss.fetch<JobData[Name]>(queue, { batchSize, groupConcurrency: groupLimit });
    for (const job of fetched) this.inHand.set(job, this.work(job));
    return false;
  }

  private async work(job: Job<JobData[Name]>): Promise<void> {
    const { boss } = this.jobs;
    const { queue } = this.handler;
    const settled = this.handler.handle(job).then(
      () => boss.deleteJob(queue, job),
      (error: unknown) => {
        report(`A job of ${queue} failed, and is tried again`, error);
        // Without the error, which can hold what was said.
        return boss.fail(queue, job);
      },
    );
    // A job that is not settled comes back once its heartbeat has stopped.
    await settled.catch((error: unknown) => report(`A job of ${queue} could not be settled`, error));
    this.inHand.delete(job);
    this.fetching.run();
  }
}
