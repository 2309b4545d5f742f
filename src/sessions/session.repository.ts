import type { RunStatus, RunSummary, ThreadSummary, UsageQuery, UsageRow } from '../protocol/views.js';
import type {
  JournalChunk,
  Lease,
  Position,
  RunEnding,
  RunOpening,
  RunRef,
  StoredClosing,
  StoredRun,
  StoredState,
  ThreadKey,
  ThreadOwner,
} from './stored.js';

export interface NewRun {
  key: ThreadKey;
  /** Absent if the thread is new. */
  thread?: string;
  seq: number;
  token: string;
  runId?: string;
  agent: string;
  /** Applies only if the thread has none. */
  title?: string;
  parent?: Position;
  opening: RunOpening;
  state?: StoredState;
}

export interface EndedRun {
  lease: Lease;
  status: RunStatus;
  ending: RunEnding;
  native?: string;
  closing: StoredClosing;
  /** The events before the closing one that are not known to be written. */
  chunk?: JournalChunk;
  state?: StoredState;
}

export interface AbandonedRun {
  lease: Lease;
  threadId: string;
  runId: string;
  opening: RunOpening;
}

export interface StoredThread extends ThreadSummary {
  thread: string;
  lastSeq: number;
}

/** One owner, or without `userId` every owner in the tenant. */
export interface OwnerFilter {
  tenant: string;
  userId?: string;
}

export interface ThreadFilter {
  agent?: string;
  archived: boolean[];
  limit: number;
  before?: { updatedAt: string; thread: string };
}

export interface JournalRead {
  /** In order, starting after the cursor. Empty when there are no more for now. */
  chunks: JournalChunk[];
  /** Present once the run has ended. */
  closing?: StoredClosing;
}

/**
 * Where threads live. Every write that takes a lease must check it, and answers false if it is lost.
 * A store that cannot be reached rejects with a `database_unavailable` refusal.
 */
export abstract class SessionRepository {
  /** The thread's runs; where the thread is `known.thread`, only those after `known.seq`. */
  abstract loadRuns(key: ThreadKey, known?: RunRef): Promise<{ thread: string; runs: StoredRun[] } | undefined>;
  /**
   * Adds the run, if the thread's newest is the one before it, and returns the thread's id.
   * A run without a `runId` is stored as completed; any other holds a lease.
   */
  abstract begin(run: NewRun): Promise<string | undefined>;
  abstract append(lease: Lease, chunk: JournalChunk): Promise<boolean>;
  abstract renew(lease: Lease): Promise<boolean>;
  /** Also true if an earlier attempt under this lease was committed. */
  abstract finish(run: EndedRun): Promise<boolean>;
  abstract readState(thread: string, key: string): Promise<string | undefined>;
  abstract listRecords(thread: string, prefixes: string[]): Promise<[string, string][]>;
  abstract putRecords(lease: Lease, entries: [string, string | null][]): Promise<boolean>;

  /** Undefined if the run is gone. Asks the run's replica to wake this one on its writes. */
  abstract readJournal(run: RunRef, after: number): Promise<JournalRead | undefined>;
  /** False if the run is not running. */
  abstract requestStop(run: RunRef): Promise<boolean>;
  /** The lease tokens of the running runs that were asked to stop. */
  abstract stopRequests(): Promise<string[]>;
  /** Calls back with a thread that may have news. Wake-ups can be lost, so callers also poll. */
  abstract onWake(listener: (thread: string) => void): void;
  /** Takes over some runs whose lease has run out. */
  abstract claimAbandoned(): Promise<AbandonedRun[]>;
  /** Deletes a bounded batch of older events. True if there may be more. */
  abstract expireJournal(olderThanMs: number): Promise<boolean>;

  abstract findThread(key: ThreadKey): Promise<StoredThread | undefined>;
  abstract listThreads(owner: ThreadOwner, filter: ThreadFilter): Promise<StoredThread[]>;
  abstract updateThread(
    key: ThreadKey,
    changes: { title?: string; archived?: boolean },
  ): Promise<StoredThread | undefined>;
  abstract deleteThread(key: ThreadKey): Promise<boolean>;
  /** The runs from `from` back towards the root, newest first, until they hold more than `messages`. */
  abstract readBranch(thread: string, from: Position, messages?: number): Promise<StoredRun[]>;
  /** The thread's newest run, or its newest with this id. */
  abstract findRun(key: ThreadKey, runId?: string): Promise<(RunRef & { running: boolean }) | undefined>;
  abstract listRuns(thread: string): Promise<RunSummary[]>;

  /** A page of these owners' threads, in key order. */
  abstract keysOf(owners: OwnerFilter, after?: ThreadKey): Promise<ThreadKey[]>;
  abstract runningOf(owners: OwnerFilter): Promise<RunRef[]>;
  /** Deletes their threads, takes their names off the usage records, and returns the number of threads. */
  abstract erase(owners: OwnerFilter): Promise<number>;
  /** Deletes a bounded batch of threads that have been idle this long. True if there may be more. */
  abstract expireThreads(idleMs: number): Promise<boolean>;
  abstract usage(query: UsageQuery): Promise<UsageRow[]>;
  /** Rejects unless the store answers. */
  abstract ping(): Promise<void>;
}
