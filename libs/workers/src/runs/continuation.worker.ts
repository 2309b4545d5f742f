import { Injectable } from '@nestjs/common';
import type { Job } from 'pg-boss';
import { SessionRepository } from '../../../../src/index.js';
import { MOST_ATTEMPTS } from '../../../../src/protocol/attempts.js';
import { runFailure, safeError, type SafeError } from '../../../../src/protocol/errors.js';
import { RunRequestValidator } from '../../../../src/runs/command/run-request.validator.js';
import { RunContinuer } from '../../../../src/runs/execution/run-continuer.js';
import { RecoveryService } from '../../../../src/runs/maintenance/recovery.service.js';
import { CAN_CONTINUE, IS_ABANDONED } from '../../../../src/sessions/postgres/run-takeovers.js';
import type { AdoptedRun } from '../../../../src/sessions/run.store.js';
import type { RunRef, ThreadOwner } from '../../../../src/sessions/stored.js';
import type { JobHandler } from '../jobs/job-consumer.js';
import { Jobs, type JobData } from '../jobs/jobs.js';
import { WorkerSettings } from '../workers.options.js';
import { finalFailure, isBusy } from './failures.js';
import { PostgresJobQueue } from './postgres-job-queue.js';
import { UserLoader, type Access } from './user-loader.js';

/** How many runs are read back at once. Those that are under way again do not count. */
const STARTING = 10;
const RUNS_PER_SWEEP = 1000;

interface WaitingRun {
  run: RunRef;
  agent: string;
  crashes: number;
}

/** Continues durable runs that have lost their replica. They were running already, so they wait for no free place. */
@Injectable()
export class ContinuationWorker implements JobHandler<'continuations'> {
  readonly queue = 'continuations';
  /** How many continued runs this replica has. */
  running = 0;

  constructor(
    private readonly settings: WorkerSettings,
    private readonly jobs: Jobs,
    private readonly jobQueue: PostgresJobQueue,
    private readonly repository: SessionRepository,
    private readonly users: UserLoader,
    private readonly validator: RunRequestValidator,
    private readonly continuer: RunContinuer,
    private readonly recovery: RecoveryService,
  ) {}

  room(inHand: number): number {
    return STARTING - inHand;
  }

  /** Sends a job for each durable run whose lease has run out, unless it has one. */
  async sweep(): Promise<boolean> {
    const { sql } = this.jobs.database;
    await this.jobQueue.continueAll(
      await sql.query(
        `SELECT thread AS "threadPk", seq, uid, attempts FROM ${sql.prefix}agui_runs
        WHERE ${IS_ABANDONED} AND ${CAN_CONTINUE} LIMIT ${RUNS_PER_SWEEP}`,
      ),
    );
    return false;
  }

  async handle({ data, retryCount }: Job<JobData['continuations']>): Promise<void> {
    const found = await this.find(data);
    if (!found) return;
    // Before the run is adopted, so that an outage of the app's own services costs it no attempt.
    const access = await this.authorise(found, data.attempts).catch((error: unknown) =>
      finalFailure(error, retryCount),
    );
    const adopted = await this.repository.runs.adopt(found.run, data.attempts, 'caller' in access);
    if (adopted) await ('caller' in access ? this.continue(adopted, access) : this.recovery.recover(adopted, access));
  }

  private async authorise({ run, agent, crashes }: WaitingRun, attempts: number): Promise<Access | SafeError> {
    if (crashes >= this.settings.maxAttempts || attempts >= MOST_ATTEMPTS) return runFailure('run_lost');
    return this.users.access(run.owner, agent);
  }

  private async continue(adopted: AdoptedRun, { caller, agent }: Access): Promise<void> {
    const { tools, basePath } = adopted.command;
    try {
      const started = await this.continuer.continue(adopted, this.validator.scopeOf(caller, agent, tools, basePath));
      if (!started) return;
      this.running++;
      void started.done.then(() => this.running--);
    } catch (error) {
      const refusal = safeError(error);
      if (isBusy(error)) await this.repository.runs.release(adopted.lease);
      else if (refusal) await this.recovery.recover(adopted, refusal);
      // The lease runs out, which counts as a crash.
      else throw error;
    }
  }

  private async find({ thread, seq, uid, attempts }: JobData['continuations']): Promise<WaitingRun | undefined> {
    const { sql } = this.jobs.database;
    const [row] = await sql.query<ThreadOwner & { agent: string; crashes: number }>(
      `SELECT t.tenant, t.user_id AS "userId", r.agent, attempts - handovers AS crashes
      FROM ${sql.prefix}agui_runs r JOIN ${sql.prefix}agui_threads t ON t.id = r.thread
      WHERE thread = $1 AND seq = $2 AND uid = $3 AND attempts = $4 AND ${IS_ABANDONED} AND ${CAN_CONTINUE}`,
      [thread, seq, uid, attempts],
    );
    if (!row) return undefined;
    const { agent, crashes, ...owner } = row;
    return { run: { threadPk: thread, seq, uid, owner }, agent, crashes };
  }
}
