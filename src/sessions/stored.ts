import type { Interrupt, Message, ResumeEntry } from '@ag-ui/core';
import type { JsonSchema } from '../protocol/json-schema.js';
import type { ClosingEvent } from '../protocol/stream-rules.js';
import type { RunStatus } from '../protocol/views.js';

export interface ThreadOwner {
  /** Empty for a user without a tenant. */
  tenant: string;
  userId: string;
}

export interface ThreadKey extends ThreadOwner {
  threadId: string;
}

export interface RunRef {
  /** The store's own id of the thread. A thread that is deleted and made again gets another. */
  thread: string;
  /** Counts the thread's runs from 1. */
  seq: number;
}

/** The right to write a run. */
export interface Lease extends RunRef {
  token: string;
}

/** A place in the tree: after the first `cut` messages of a run, or after all of them. */
export interface Position {
  seq: number;
  cut?: number;
}

/** What continues when an interrupt is answered. None of this reaches a client. */
export type Continuation =
  | { kind: 'tool'; toolName: string; args: unknown; asked?: Asked }
  | { kind: 'framework-tool'; toolName: string; args: unknown; parameters?: JsonSchema; data?: unknown }
  | { kind: 'question'; asked?: Asked }
  | { kind: 'agent'; sourceId: string };

export type Answer = Omit<ResumeEntry, 'interruptId'> & { expired?: true };

/** An answer, with a digest of the question that it was given to. */
export type GivenAnswer = Answer & { question: string };

/** The digest of an open question, and the answers that led to it. */
export interface Asked {
  question: string;
  earlier: GivenAnswer[];
}

export interface StoredInterrupt {
  interrupt: Interrupt;
  /** The agent that raised it, which alone can continue it. */
  agent: string;
  continuation: Continuation;
  answer?: Answer;
  /** The run that holds this entry acted on the answer. */
  started?: true;
}

/** Written when a run begins. */
export interface RunOpening {
  /** A digest of the request, to recognise a repeat. */
  request: string;
  /** User messages, and results for calls of earlier runs. */
  input: Message[];
  /** Digests of the text as it was sent, for the messages that an interceptor changed. */
  sent?: Record<string, string>;
  /** How many events after RUN_STARTED only repeat what is stored elsewhere. */
  resent?: number;
  /** The branch's interrupts that were unsettled when the run began. */
  interrupts?: StoredInterrupt[];
  pendingToolCallIds?: string[];
  /** The key of the state; absent for the empty one. */
  state?: string;
}

/** Written when a run ends. */
export interface RunEnding {
  output: Message[];
  /** The branch's interrupts that are unsettled now. */
  interrupts?: StoredInterrupt[];
  pendingToolCallIds?: string[];
  /** The agent's own ids of calls that were renamed. */
  aliases?: Record<string, string>;
  state?: string;
  /** Whose native items the run has. */
  framework?: string;
}

export interface StoredRun {
  seq: number;
  /** Absent on an entry that only changes the state. */
  runId?: string;
  agent: string;
  status: RunStatus;
  parent?: Position;
  opening: RunOpening;
  ending?: RunEnding;
  /** JSON, left unparsed because most readers never look. */
  native?: string;
  /** About how many characters it takes. */
  weight: number;
}

export interface StoredState {
  key: string;
  json: string;
}

/** Consecutive events as JSON. Chunks can overlap after a retried write. */
export interface JournalChunk {
  lastEvent: number;
  events: string[];
}

export interface StoredClosing {
  lastEvent: number;
  event: ClosingEvent;
}

export function messagesOf(run: StoredRun): Message[] {
  return run.ending ? run.opening.input.concat(run.ending.output) : run.opening.input;
}

/** How the run left the branch, or how it found it if it has not ended. */
export function latestOf(run: StoredRun): RunOpening | RunEnding {
  return run.ending ?? run.opening;
}

/** The run was neither stopped nor failed. */
export function ranToEnd(status: RunStatus | undefined): boolean {
  return status === 'completed' || status === 'interrupted';
}

/** The interrupts that a run leaves to the next, because it did not act on them. */
export function carriedOver(interrupts: StoredInterrupt[] = []): StoredInterrupt[] {
  return interrupts.filter(({ started }) => !started);
}

/** Empty lists are not stored. */
export function nonEmpty<T>(list: T[]): T[] | undefined {
  return list.length ? list : undefined;
}
