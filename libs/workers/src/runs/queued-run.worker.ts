import { Injectable } from '@nestjs/common';
import type { Job } from 'pg-boss';
import { stateOf } from '../../../../src/history/states.js';
import { errorEvent } from '../../../../src/protocol/run-events.js';
import { RunControl } from '../../../../src/runs/command/run-control.js';
import { RunRequestValidator } from '../../../../src/runs/command/run-request.validator.js';
import { RunExecutor } from '../../../../src/runs/execution/run.executor.js';
import { DecisionRunner } from '../approvals/decision-runner.js';
import type { JobHandler } from '../jobs/job-consumer.js';
import { Jobs, type JobData } from '../jobs/jobs.js';
import { WorkerSettings } from '../workers.options.js';
import { ContinuationWorker } from './continuation.worker.js';
import { finalFailure, isBusy } from './failures.js';
import { PostgresJobQueue } from './postgres-job-queue.js';
import { QueuedRunStore, type DueRun } from './queued-run.store.js';
import { UserLoader } from './user-loader.js';

/** How soon a thread that is busy is looked at again. */
const BUSY_RETRY_MS = 500;

/**
 * Runs what is next on a job's thread, whichever run the job was sent for. So the thread's rows decide the order, and a
 * job that comes twice does no harm.
 */
@Injectable()
export class QueuedRunWorker implements JobHandler<'runs'> {
  readonly queue = 'runs';
  readonly groupLimit: number;

  constructor(
    private readonly settings: WorkerSettings,
    private readonly jobs: Jobs,
    private readonly store: QueuedRunStore,
    private readonly jobQueue: PostgresJobQueue,
    private readonly users: UserLoader,
    private readonly validator: RunRequestValidator,
    private readonly executor: RunExecutor,
    private readonly continuations: ContinuationWorker,
    private readonly decisions: DecisionRunner,
  ) {
    this.groupLimit = settings.perTenant;
  }

  room(inHand: number): number {
    return this.settings.concurrency - inHand - this.continuations.running;
  }

  async handle({ data, retryCount }: Job<JobData['runs']>): Promise<void> {
    if (data.approval) {
      if (!(await this.decisions.run(data.approval, retryCount))) await this.comeBack(data, BUSY_RETRY_MS);
      return;
    }
    const run = await this.store.next(data.thread);
    if (!run) return;
    if (run.isBusy) return this.comeBack(data, BUSY_RETRY_MS);
    try {
      await this.execute(run);
    } catch (error) {
      if (isBusy(error)) return this.comeBack(data, BUSY_RETRY_MS);
      await this.jobQueue.end(run, run.runId, errorEvent(finalFailure(error, retryCount)));
    }
    if (await this.store.next(data.thread)) await this.comeBack(data, 0);
  }

  /** Resolves when this replica is done with the run. */
  private async execute(run: DueRun): Promise<void> {
    const { key, agent, threadPk, uid } = run;
    const [stored, access] = await Promise.all([this.store.command(run), this.users.access(run.owner, agent)]);
    if (!stored) return;
    const { basePath, ...command } = stored;
    const scope = this.validator.scopeOf(access.caller, access.agent, command.input.tools, basePath);
    const isWaiting = async (): Promise<boolean> => (await this.store.next(threadPk))?.uid === uid;
    const submission = await this.executor.submit(
      { ...command, key, agent, state: stateOf(command.input.state, Infinity) },
      { ...scope, queued: { threadPk, uid, isWaiting } },
      new RunControl(),
    );
    await (submission.kind === 'begun' ? submission.done : this.store.remove(run));
  }

  /** Under one key for each thread, so that a long line of runs leaves one job and not one each. */
  private async comeBack(data: JobData['runs'], delayMs: number): Promise<void> {
    const job = { data, singletonKey: `${data.approval ?? data.thread}/${delayMs}`, group: { id: data.share } };
    await this.jobs.send('runs', [delayMs ? { ...job, priority: 1, startAfter: `${delayMs} milliseconds` } : job]);
    if (delayMs) setTimeout(() => this.jobs.wakeHere('runs'), delayMs).unref();
  }
}
