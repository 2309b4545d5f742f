import type { Message } from '@ag-ui/core';
import type { ClosingEvent } from '../../protocol/stream-rules.js';
import type { CancelReason, QueueHealth, RunSummary } from '../../protocol/views.js';
import type { ApprovalDecision, StoredApproval } from '../../sessions/approval.store.js';
import type { RunRef, ThreadKey, ThreadRef } from '../../sessions/stored.js';
import type { OwnerFilter } from '../../sessions/thread.store.js';
import type { RunCommand } from './run-command.js';

/** A run that waits for a worker, or that ended while it waited. */
export interface QueuedRunRef extends ThreadRef {
  uid: string;
  /** Absent while it waits. */
  closing?: ClosingEvent;
}

export interface QueueOptions {
  basePath: string;
  /** For the thread, if this run creates it. */
  title?: string;
  at?: Date;
}

/** What the core needs of `AguiWorkersModule`, which provides it. An app without that module has none. */
export abstract class JobQueue {
  /** Whether the app has handlers for the ends of runs. */
  abstract readonly announces: boolean;
  /** Resolves to true once the run is stored, and to false if it repeats one that is. */
  abstract add(command: RunCommand, options: QueueOptions): Promise<boolean>;
  /** Whether the thread has a run in progress, or a queued one that is due. */
  abstract isBusy(key: ThreadKey): Promise<boolean>;
  /** The thread's newest queued run with this id, unless it has begun. */
  abstract find(key: ThreadKey, runId: string): Promise<QueuedRunRef | undefined>;
  /** The thread's runs that have not begun, in their order. With `withMessages`, also what they hold. */
  abstract list(thread: ThreadRef, withMessages?: boolean): Promise<(RunSummary & { messages?: Message[] })[]>;
  /** False if the run no longer waits. */
  abstract cancel(key: ThreadKey, runId: string, reason: CancelReason): Promise<boolean>;
  /** Drops the runs that wait on these threads, which are about to be deleted. */
  abstract discard(threads: OwnerFilter & { threadId?: string }): Promise<void>;
  /** Asks for a worker for a durable run that this replica has let go of. Never rejects: a sweep asks again. */
  abstract continue(run: RunRef, attempts: number): Promise<void>;
  /** Records an approver's decision, and has a worker go on with the run. Nothing if it is no longer pending. */
  abstract decide(approval: StoredApproval, decision: ApprovalDecision): Promise<StoredApproval | undefined>;
  /** Hears that this replica has committed a run. */
  abstract runEnded(): void;
  abstract health(): Promise<QueueHealth>;
}
