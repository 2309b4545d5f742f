import type {
  CustomEvent,
  Interrupt,
  Message,
  StepFinishedEvent,
  StepStartedEvent,
  SubagentErrorEvent,
  SubagentFinishedEvent,
  SubagentStartedEvent,
  TokenUsage,
} from '@ag-ui/core';
import type { TokenCounts, USAGE_GROUPS } from './token-counts.js';

// What the routes and the service answer. Types only, so that browser code can import them.

export type RunStatus = 'queued' | 'running' | 'completed' | 'interrupted' | 'cancelled' | 'failed';

export type CancelReason = 'stop' | 'disconnect' | 'superseded' | 'time_limit' | 'shutdown';

/** `answered` is for a question. `superseded`: a new branch replaced the interrupt before a run acted on it. */
export type InterruptStatus = 'pending' | 'approved' | 'denied' | 'answered' | 'cancelled' | 'expired' | 'superseded';

/** `not_run`: denied, expired, replaced or left unanswered. `unknown`: it may have taken effect. */
export type CallStatus = 'pending' | 'done' | 'failed' | 'not_run' | 'unknown';

/** Ties a thread to the app's own records. */
export type ThreadMetadata = Record<string, string | number | boolean>;

/** The keys to set. `null` removes one, and the others stay. */
export type MetadataChanges = Record<string, ThreadMetadata[string] | null | undefined>;

export interface ThreadSummary {
  threadId: string;
  title: string;
  /** The agent of the newest run. */
  agent: string;
  /** The status of the newest run. */
  status: RunStatus;
  archived: boolean;
  metadata: ThreadMetadata;
  /** The keys of `metadata` that the app has set, if any. A client cannot change those, and has written the others. */
  lockedKeys?: string[];
  createdAt: string;
  updatedAt: string;
}

export interface ThreadListQuery {
  agent?: string;
  /** The status of the newest run. */
  status?: RunStatus;
  /** Words that the title must all hold, in any order and case. A page can then be short, and still have a cursor. */
  search?: string;
  /** Values that the thread's metadata must all have. They are compared as text. */
  metadata?: ThreadMetadata;
  /** Archived threads are left out by default. `true` lists only those, `all` both kinds. */
  archived?: boolean | 'all';
  limit?: number;
  cursor?: string;
}

export interface ThreadList {
  threads: ThreadSummary[];
  nextCursor?: string;
}

export interface ThreadQuery {
  /** Reads the branch that ends with this run, instead of the newest. */
  runId?: string;
  /** Returns only the newest messages, still oldest first. Without it, the whole branch. */
  limit?: number;
  cursor?: string;
}

/** How a run ended, or that it has not. */
export interface RunEnding {
  status: RunStatus;
  /** Present if the run failed. */
  error?: { code: string; message: string };
  /** Present if the run was cancelled, unless release 0.1.0 stored it. */
  cancelReason?: CancelReason;
}

/** A user message and the runs that answer it. The ending is that of the last of those runs. */
export interface TurnView extends RunEnding {
  /** The turn's first user message, unless it has none or began before this page. */
  messageId?: string;
  runId: string;
  /** The typed value that the run finished with. */
  result?: unknown;
  /** The versions of this turn, oldest first, if it has several. Pass a `runId` to a thread read to get that branch. */
  branches?: { runId: string; current: boolean }[];
  /** The turn's steps, subagents and custom events, in order, if it had any. */
  progress?: ProgressEntry[];
}

export type ProgressEvent =
  | StepStartedEvent
  | StepFinishedEvent
  | SubagentStartedEvent
  | SubagentFinishedEvent
  | SubagentErrorEvent
  | CustomEvent;

/** An event that leaves no message, with its place among those that do. */
export interface ProgressEntry {
  /** The id of the message or tool call that it follows. */
  after?: string;
  /** Milliseconds since its run began. */
  ms?: number;
  event: ProgressEvent;
}

export interface Decision {
  status: InterruptStatus;
  decidedBy?: string;
  decidedAt?: string;
  /** The approver's own words. */
  reason?: string;
}

export interface CallView {
  toolCallId: string;
  status: CallStatus;
  /** Present if the call needed an approval. */
  decision?: Decision;
  /** What the model asked for, if the approver changed it. The call in `messages` has the arguments that ran. */
  requestedArguments?: string;
}

/** What the messages alone do not say. A snapshot has it as its `metadata`. */
export interface BranchDetails {
  turns: TurnView[];
  calls: CallView[];
  /** The first message that the model still gets, if older turns were cut from its history by a run on this page. */
  historyStartsAt?: string;
}

export interface ThreadView extends ThreadSummary, BranchDetails {
  /** While a run is active, its input is here but its output is not. */
  messages: Message[];
  state: unknown;
  interrupts: Interrupt[];
  /** Calls that wait for the frontend. */
  pendingToolCallIds: string[];
  activeRunId?: string;
  /** Reads the page of older messages. */
  nextCursor?: string;
}

export interface ThreadChanges {
  title?: string;
  archived?: boolean;
  metadata?: MetadataChanges;
  /** Replaces the state. Refused while a run is active. */
  state?: unknown;
}

/** A whole tenant, or one user. A user who has a tenant must be named with it. */
export type DataSubject = { tenant: string; userId?: string } | { tenant?: string; userId: string };

/** A file that the server holds for its user. */
export interface Upload {
  /** The `source` of a part that attaches the file. */
  source: { type: 'url'; value: string; mimeType: string };
  size: number;
  /** When the file goes, unless a message has used it. */
  expiresAt: string;
}

export interface ExportedThread extends ThreadSummary {
  tenant?: string;
  userId: string;
  /** The state at the end of the newest branch. */
  state: unknown;
  /** Every branch: each run has the messages that it added, and `state` if it left another than it found. */
  runs: (RunSummary & { messages: Message[]; progress?: ProgressEntry[]; state?: unknown })[];
  /** Every approval and question, on any branch. */
  interrupts: ExportedInterrupt[];
  /**
   * The records of the thread's approvals, if it has any. Those that outlived their threads, and those that the subject
   * decided for others, come last, in entries whose `threadId` is empty and which hold nothing else.
   */
  approvals?: ApprovalRecord[];
}

export interface ExportedInterrupt extends Decision {
  /** The run that raised it. */
  runId: string;
  interrupt: Interrupt;
  /** The payload of the answer. */
  answer?: unknown;
}

/** `cancelled`: the requester withdrew it, or deleted its thread. `superseded`: an edit or a regeneration replaced it. */
export type ApprovalStatus = Exclude<InterruptStatus, 'answered'>;

/** A call as its approver sees it. The id of a user who has been erased is empty. */
export interface ApprovalView {
  id: string;
  agent: string;
  /** Absent if an agent asked for an approval without naming a call. */
  tool?: string;
  /** What the call asks for, after the app's interceptors. Absent, like `message`, once the requester is erased. */
  args?: unknown;
  message?: string;
  editable: boolean;
  /** The JSON Schema of `editedArgs`, while the approval is pending and editable. */
  parameters?: Record<string, unknown>;
  /** The roles that decide. Absent if the requester does. */
  approvers?: string[];
  requestedBy: string;
  status: ApprovalStatus;
  decidedBy?: string;
  reason?: string;
  editedArgs?: unknown;
  /** What came of the call, if it was approved. */
  outcome?: CallStatus;
  createdAt: string;
  expiresAt?: string;
  decidedAt?: string;
  /** When the run that made the approved call began. */
  startedAt?: string;
  /** When `outcome` was stored. */
  finishedAt?: string;
}

/** An approval as the app sees it, with its place in a thread that may be gone. */
export interface ApprovalRecord extends ApprovalView {
  tenant?: string;
  threadId?: string;
  /** The run that asked. */
  runId?: string;
  toolCallId?: string;
}

export interface ApprovalList<Item = ApprovalView> {
  approvals: Item[];
  nextCursor?: string;
}

export interface ApprovalListQuery {
  /** `pending` by default. */
  status?: ApprovalStatus | 'all';
  limit?: number;
  cursor?: string;
}

export interface ApprovalRecordQuery {
  /** Without it, the users who have none. */
  tenant?: string;
  requestedBy?: string;
  decidedBy?: string;
  status?: ApprovalStatus;
  /** The period in which the approval was asked for. `to` is exclusive. */
  from?: Date;
  to?: Date;
  limit?: number;
  cursor?: string;
}

export interface ApprovalAnswer {
  approved: boolean;
  reason?: string;
  /** Runs in place of the call's arguments. */
  editedArgs?: object;
}

export interface UsageQuery {
  tenant?: string;
  /** Without `tenant`, the user who has none. */
  userId?: string;
  agent?: string;
  model?: string;
  from?: Date;
  /** Exclusive. */
  to?: Date;
  groupBy?: (typeof USAGE_GROUPS)[number][];
  /** Also groups by this period, in UTC. */
  period?: 'hour' | 'day' | 'month';
}

/** Has the fields that the query groups by. Those of an erased user or tenant are empty, as is an unknown model. */
export interface UsageRow extends TokenCounts {
  tenant?: string;
  userId?: string;
  agent?: string;
  provider?: string;
  model?: string;
  periodStart?: string;
  /** The runs that used these tokens. */
  runs: number;
  /** The part of `totalTokens` that no provider has reported: calls that are under way, or were cut off. */
  estimatedTokens: number;
}

export interface RunSummary extends RunEnding {
  runId: string;
  previousRunId?: string;
  agent: string;
  /** How many times a replica began the run. */
  attempts: number;
  usage: TokenUsage[];
  /** When the run began, or else when it was queued. */
  startedAt: string;
  /** For a run that has not begun: the time from which it may. */
  dueAt?: string;
  finishedAt?: string;
}

export interface QueueHealth {
  /** The queued runs that are due, on all replicas. */
  depth: number;
  /** How long the oldest of them has been due. */
  oldestMs: number;
}
