import type { Message } from '@ag-ui/core';
import { Injectable } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import { refusal } from '../../../../src/protocol/errors.js';
import { cancelledEvent } from '../../../../src/protocol/run-events.js';
import type { ClosingEvent } from '../../../../src/protocol/stream-rules.js';
import type { CancelReason, QueueHealth, RunSummary } from '../../../../src/protocol/views.js';
import { JobQueue, type QueuedRunRef, type QueueOptions } from '../../../../src/runs/command/job-queue.js';
import type { RunCommand } from '../../../../src/runs/command/run-command.js';
import type { ApprovalDecision, StoredApproval } from '../../../../src/sessions/approval.store.js';
import type { Sql } from '../../../../src/sessions/postgres/sql.js';
import { ThreadUpdater } from '../../../../src/sessions/postgres/thread-updater.js';
import type { RunRef, ThreadKey, ThreadRef } from '../../../../src/sessions/stored.js';
import { ApprovalQueue } from '../approvals/approval-queue.js';
import { EndingHandlers } from '../endings/ending-handlers.js';
import { EndingStore } from '../endings/ending.store.js';
import { Jobs, shareOf } from '../jobs/jobs.js';
import { report } from '../jobs/log.js';
import { WorkerSettings } from '../workers.options.js';
import { QueuedRunStore } from './queued-run.store.js';

/** Counting a long queue for each new run would make filling it quadratic. */
const RECOUNT_MS = 1000;

/** Puts runs into the queue and takes them out. A run's row and its job are stored in one transaction. */
@Injectable()
export class PostgresJobQueue extends JobQueue {
  private readonly backlogs = new LRUCache<string, { count: number }>({ max: 10_000, ttl: RECOUNT_MS });
  private readonly threads: ThreadUpdater;

  constructor(
    private readonly jobs: Jobs,
    private readonly store: QueuedRunStore,
    private readonly handlers: EndingHandlers,
    private readonly endings: EndingStore,
    private readonly approvals: ApprovalQueue,
    private readonly settings: WorkerSettings,
  ) {
    super();
    this.threads = new ThreadUpdater(jobs.database, jobs.codec);
  }

  get announces(): boolean {
    return this.handlers.names.length > 0;
  }

  async add(command: RunCommand, options: QueueOptions): Promise<boolean> {
    const isNew = await this.jobs.database.sql.transaction((tx) => this.addWithin(tx, command, options));
    if (isNew) this.jobs.wake('runs');
    return isNew;
  }

  /** The same as part of a transaction, after which the caller wakes the workers. */
  async addWithin(tx: Sql, command: RunCommand, { basePath, title, at }: QueueOptions): Promise<boolean> {
    const thread = await this.store.lockThread(tx, command, title);
    const sameId = await this.store.withId(tx, thread, command.input.runId);
    if (sameId.some(({ requestDigest }) => requestDigest === command.requestDigest)) return false;
    if (sameId.some(({ waits }) => waits))
      throw refusal('thread_busy', 'runId: another request with this id waits on this thread. Use a new id.');

    const share = shareOf(command.key);
    const backlog = await this.takePlace(tx, share);
    if (command.metadata) await this.threads.updateMetadata(thread, { by: 'app', changes: command.metadata }, tx);
    const uid = await this.store.insert(tx, thread, command, { share, basePath, at });
    const job = {
      data: { thread: thread.threadPk, share },
      singletonKey: uid,
      group: { id: share },
      startAfter: at,
      // A tenant with few runs waiting goes first, or a few long queues could take every worker's places for hours.
      priority: backlog < this.settings.perTenant ? 1 : 0,
    };
    await this.jobs.send('runs', [job], tx);
    return true;
  }

  isBusy(key: ThreadKey): Promise<boolean> {
    return this.store.isBusy(key);
  }

  find(key: ThreadKey, runId: string): Promise<QueuedRunRef | undefined> {
    return this.store.find(key, runId);
  }

  async list(thread: ThreadRef, withMessages = false): Promise<(RunSummary & { messages?: Message[] })[]> {
    const runs = await this.store.list(thread, withMessages);
    return runs.map(({ summary, command }) => (command ? { ...summary, messages: command.input.messages } : summary));
  }

  async cancel(key: ThreadKey, runId: string, reason: CancelReason): Promise<boolean> {
    const run = await this.store.find(key, runId);
    return run !== undefined && this.end(run, runId, cancelledEvent({ threadId: key.threadId, runId }, reason));
  }

  discard(threads: Parameters<JobQueue['discard']>[0]): Promise<void> {
    return this.store.discard(threads);
  }

  /** Ends a run that has not begun. False if it no longer waits. */
  async end(run: QueuedRunRef, runId: string, closing: ClosingEvent): Promise<boolean> {
    const hasEnded = await this.store.end(run, runId, closing, this.announces);
    if (hasEnded) this.runEnded();
    return hasEnded;
  }

  async continue(run: Omit<RunRef, 'owner'>, attempts: number): Promise<void> {
    await this.continueAll([{ ...run, attempts }]).catch((error: unknown) => report('A handover failed', error));
  }

  continueAll(runs: (Omit<RunRef, 'owner'> & { attempts: number })[]): Promise<void> {
    const jobs = runs.map(({ threadPk: thread, seq, uid, attempts }) => ({
      data: { thread, seq, uid, attempts },
      singletonKey: `${uid}/${attempts}`,
    }));
    return this.jobs.send('continuations', jobs);
  }

  decide(approval: StoredApproval, decision: ApprovalDecision): Promise<StoredApproval | undefined> {
    return this.approvals.decide(approval, decision);
  }

  runEnded(): void {
    if (this.announces) this.endings.relaySoon();
  }

  health(): Promise<QueueHealth> {
    return this.store.health();
  }

  /** Returns how many of the share's runs wait already. The limit is soft by what other replicas add in a second. */
  private async takePlace(tx: Sql, share: string): Promise<number> {
    const { maxQueued, perTenant } = this.settings;
    let backlog = this.backlogs.get(share);
    // The count only grows here, so it is checked where it matters or costs little.
    if (!backlog || backlog.count >= maxQueued || backlog.count <= perTenant)
      this.backlogs.set(share, (backlog = { count: await this.store.count(tx, share) }));
    if (backlog.count >= maxQueued) throw refusal('queue_full', `The queue has reached maxQueued (${maxQueued}).`);
    return backlog.count++;
  }
}
