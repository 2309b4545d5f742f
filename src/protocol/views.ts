import type { Interrupt, Message, TokenUsage } from '@ag-ui/core';

// What the routes and the service answer. Types only, so that browser code can import them.

export type RunStatus = 'running' | 'completed' | 'interrupted' | 'cancelled' | 'failed';

/** `not_run`: denied, expired, replaced or left unanswered. `unknown`: it may have taken effect. */
export type CallStatus = 'pending' | 'done' | 'failed' | 'not_run' | 'unknown';

export interface ThreadSummary {
  threadId: string;
  title: string;
  /** The agent of the newest run. */
  agent: string;
  archived: boolean;
  createdAt: string;
  updatedAt: string;
}

export interface ThreadListQuery {
  agent?: string;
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

export interface ThreadView extends ThreadSummary {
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
  /** Replaces the state. Refused while a run is active. */
  state?: unknown;
}

/** A whole tenant, or one user. A user who has a tenant must be named with it. */
export type DataSubject = { tenant: string; userId?: string } | { tenant?: string; userId: string };

export interface ExportedThread extends ThreadSummary {
  tenant?: string;
  userId: string;
  /** The state at the end of the newest branch. */
  state: unknown;
  /** Every branch: each run has the messages that it added, and `state` if it left another than it found. */
  runs: (RunSummary & { messages: Message[]; state?: unknown })[];
}

export interface UsageQuery {
  tenant?: string;
  /** Without `tenant`, the user who has none. */
  userId?: string;
  agent?: string;
  from?: Date;
  /** Exclusive. */
  to?: Date;
  groupBy?: ('tenant' | 'userId' | 'agent')[];
  /** Also groups by this period, in UTC. */
  period?: 'hour' | 'day' | 'month';
}

/** Has the fields that the query groups by. Those of an erased user or tenant are empty. */
export interface UsageRow {
  tenant?: string;
  userId?: string;
  agent?: string;
  periodStart?: string;
  /** The runs that reported usage. */
  runs: number;
  inputTokens: number;
  outputTokens: number;
  totalTokens: number;
}

export interface RunSummary {
  runId: string;
  previousRunId?: string;
  agent: string;
  status: RunStatus;
  usage: TokenUsage[];
  startedAt: string;
  finishedAt?: string;
}
