import type { CancelReason, MetadataChanges, RunStatus, RunSummary } from '../protocol/views.js';
import type { ApprovalChange, ApprovalEnding } from './approval.store.js';
import type { Checkpoint, DurableCommand } from './durable.js';
import type {
  JournalChunk,
  Lease,
  Position,
  Reserve,
  RunInput,
  RunOutput,
  RunRef,
  StoredClosing,
  StoredRun,
  StoredState,
  Stretch,
  ThreadKey,
  ThreadRef,
} from './stored.js';
import type { InterruptState, RaisedInterrupt, StoredInterrupt } from './stored-interrupt.js';
import type { OwnerFilter } from './thread.store.js';
import type { UsageRecord } from './usage.store.js';

export interface NewRun {
  key: ThreadKey;
  lease: Lease;
  /** The `uid` of the thread's newest run, as the planner saw it. Absent if the thread is new. */
  headUid?: string;
  /** If given, that run must also have ended, and under the lease with this token. */
  headToken?: string;
  /** Absent on an entry that only changes the state, which is stored as completed and holds no lease. */
  runId?: string;
  agent: string;
  /** Applies only if the thread has none. */
  title?: string;
  /** The app's changes. A new thread is never stored without them; another may keep them though the run is refused. */
  metadata?: MetadataChanges;
  parent?: Position;
  input: RunInput;
  /** The state that `input` names, if it may be new to the thread. */
  state?: StoredState;
  /** The new state of each interrupt that this run decides, supersedes or acts on. */
  interrupts: InterruptState[];
  /** The same for the records of those that are approvals. */
  approvals?: ApprovalChange[];
  /** Present if the run is durable. */
  command?: DurableCommand;
  /** The app's handlers are to hear of the run's end. */
  announce?: boolean;
  /** The run is the queued one with its `uid`. It begins only if that still waits, and takes it out of the queue. */
  queued?: boolean;
}

export interface EndedRun {
  lease: Lease;
  status: RunStatus;
  cancelReason?: CancelReason;
  output: RunOutput;
  native?: string;
  /** A failed run's `error` is read from this event. */
  closing: StoredClosing;
  /** The records that are not known to be written. */
  usage?: UsageRecord[];
  /** The events before the closing one that are not known to be written. */
  chunk?: JournalChunk;
  /** The last event that the store has confirmed. If the store no longer has it, the lease counts as lost. */
  confirmedEvent?: number;
  /** The state that `output` names, if it may be new to the thread. */
  state?: StoredState;
  /** Stored as pending, in this order. */
  raised: RaisedInterrupt[];
  approvals?: ApprovalEnding;
}

export interface LoadedThread {
  threadPk: string;
  /** True if the run that the caller knew still has the same ending, so that only what came since is here. */
  partial: boolean;
  /** Oldest first, with their native items. */
  runs: StoredRun[];
  /** Those that `runs` raised or changed, as they were when the runs were read. */
  interrupts: StoredInterrupt[];
  /** The `idHashes` of the runs that were left out. */
  omittedIds: string;
}

export interface LoadOptions {
  /**
   * Every run from this `seq` on is loaded, which by default is all. Of the earlier ones, a store may leave out those
   * that are not on the newest branch, or that lie before its newest `output.window`.
   */
  allFrom?: number;
  reserve?: Reserve;
}

export interface AbandonedRun {
  lease: Lease;
  threadId: string;
  runId: string;
  input: RunInput;
  /** The id of the last event in its journal. */
  lastEvent: number;
  journalBytes: number;
  /** Only a durable run has these. */
  attempts?: number;
  checkpoint?: Checkpoint;
  stopReason?: StopReason;
}

/** A durable run that a replica has taken over in order to continue it. */
export interface AdoptedRun extends AbandonedRun {
  agent: string;
  command: DurableCommand;
  /** This one included. */
  attempts: number;
}

/** `deleted` is no reason that a stored run can have, since the run goes with its thread. */
export type StopReason = CancelReason | 'deleted';

export interface RunStore {
  /** The thread's runs, or only those after `known`. */
  load(key: ThreadKey, known?: Lease, options?: LoadOptions): Promise<LoadedThread | undefined>;
  /**
   * Adds the run and changes the interrupts, all or nothing. False unless the thread belongs to `key` and its newest
   * run is `headUid`, or for a new thread, unless `key` is free.
   */
  begin(run: NewRun): Promise<boolean>;
  renew(lease: Lease): Promise<boolean>;
  /** Replaces the input of a run that has not ended, and the thread's title if that is still `title.from`. */
  reviseInput(lease: Lease, input: RunInput, title?: { from: string; to?: string }): Promise<boolean>;
  /** All or nothing. Also true if an earlier attempt under this lease was committed. */
  finish(run: EndedRun): Promise<boolean>;

  /** False if the run is not running. The first reason stands. */
  requestStop(run: RunRef, reason: StopReason): Promise<boolean>;
  /** The running runs that were asked to stop. */
  stopRequests(): Promise<{ uid: string; reason: StopReason }[]>;
  /**
   * Takes over some runs whose lease has run out, in order to end them: durable ones only if they were asked to stop.
   * One that it cannot decrypt is left for a later claim.
   */
  claimAbandoned(): Promise<AbandonedRun[]>;
  /** Takes over a durable run whose lease has run out after so many attempts. With `continues`, that is one more. */
  adopt(run: RunRef, attempts: number, continues: boolean): Promise<AdoptedRun | undefined>;
  /** Replaces a durable run's checkpoint. */
  checkpoint(lease: Lease, checkpoint: Checkpoint): Promise<boolean>;
  /** Ends the lease of a durable run, which stays running. */
  release(lease: Lease): Promise<boolean>;
  /** Adds to the tries at recovering the run, and returns their number. Undefined if the lease is lost. */
  countRecovery(lease: Lease, tries: number): Promise<number | undefined>;

  /** The thread's newest run, or its newest with this id. */
  find(key: ThreadKey, runId?: string): Promise<(RunRef & { running: boolean }) | undefined>;
  /** Oldest first, without the entries that only change the state. */
  list(thread: ThreadRef): Promise<(RunSummary & { seq: number })[]>;
  /**
   * The runs from `from` back towards the root, newest first, until they hold more than `messages`, or
   * more than the store reads at once. They have no native items.
   */
  branch(thread: ThreadRef, from: Position, messages?: number, reserve?: Reserve): Promise<StoredRun[]>;
  /** The shape of the thread's tree, oldest first, at a cost that follows its forks and not its length. */
  stretches(threadPk: string): Promise<Stretch[]>;
  running(owners: OwnerFilter): Promise<RunRef[]>;
}
