import type { Interrupt, Message, TokenUsage } from '@ag-ui/core';

// The bodies of the thread routes. Types only, so that browser code can import them.

export type RunStatus = 'running' | 'completed' | 'interrupted' | 'cancelled' | 'failed';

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

export interface RunSummary {
  runId: string;
  previousRunId?: string;
  agent: string;
  status: RunStatus;
  usage: TokenUsage[];
  startedAt: string;
  finishedAt?: string;
}
