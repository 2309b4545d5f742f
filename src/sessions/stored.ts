import type { Message } from '@ag-ui/core';
import type { ClosingEvent } from '../protocol/stream-rules.js';
import type { ProgressEntry, RunEnding, RunStatus, ThreadSummary } from '../protocol/views.js';

export interface ThreadOwner {
  /** Empty for a user without a tenant. */
  tenant: string;
  userId: string;
}

/** A thread as its owner names it. */
export interface ThreadKey extends ThreadOwner {
  threadId: string;
}

/** A stored thread. */
export interface ThreadRef {
  /** The thread's primary key. A thread that is deleted and made again gets another. */
  threadPk: string;
  /** Whom the thread was looked up for. Its encrypted payloads open for nobody else, whatever its row says later. */
  owner: ThreadOwner;
}

/**
 * One run, for ever. The module makes both UUIDs, so a database that forgets its latest commits cannot give them
 * to another thread or run, as it would a serial number.
 */
export interface RunRef extends ThreadRef {
  /** Counts the thread's runs from 1. */
  seq: number;
  uid: string;
}

/** The right to write a run. */
export interface Lease extends RunRef {
  token: string;
}

/** A place in a thread's tree: after the first `cut` messages of a run, or after all of them. */
export interface Position {
  seq: number;
  cut?: number;
}

export interface StoredThread extends ThreadSummary {
  /** The newest run, which may be an entry that only changes the state. */
  head: RunRef;
}

/** A value of a message that is kept in a blob. The message has a link or an excerpt in its place. */
export interface BlobValue {
  /** Its part of the content, or 0 if the content is a string. */
  index: number;
  blob: string;
  /** In characters, of base64 for an attachment. */
  length: number;
  fingerprint: string;
}

/** The protocol has no field `blobs`, so it is dropped from whatever a client or an agent sends. */
export type StoredMessage = Message & { blobs?: BlobValue[] };

/** Written when a run begins. */
export interface RunInput {
  /** User messages, and results for calls of earlier runs. */
  messages: Message[];
  /** Identifies the request, to recognise a repeat. */
  requestDigest: string;
  /** For each message that was changed before it was stored, a digest of the text that the client still holds. */
  originalDigests?: Record<string, string>;
  /** How many events after RUN_STARTED only repeat stored calls and results for a client that lacked them. */
  resentEvents?: number;
  /** The approved calls that the run makes, so that whoever commits it can note their outcomes in the records. */
  approvedCalls?: { record: string; toolCallId?: string }[];
  pendingToolCallIds?: string[];
  /** The digest of the state; absent for the empty one. */
  stateDigest?: string;
}

/** Where a model's history begins, from the run that stores this on. */
export interface HistoryWindow {
  /** For an adapter that `keepsState`, a native column with the agent's newest item at the cut. Never for clients. */
  native?: string;
  /** Names the agent and the budget that the cut was made for. */
  key: string;
  /** The first run that the model gets, and its user message. */
  from: number;
  messageId: string;
  summary?: string;
}

/** Asks for room in memory before a store reads a large amount. It resolves when the read may go on. */
export type Reserve = (bytes: number) => Promise<void>;

/** Written when a run ends. */
export interface RunOutput {
  messages: Message[];
  progress?: ProgressEntry[];
  pendingToolCallIds?: string[];
  stateDigest?: string;
  /** The agent's own ids of calls that were renamed. */
  aliases?: Record<string, string>;
  /** Whose native items the run has. */
  framework?: string;
  /** What a framework kept of earlier runs' user messages, by id. Models get it in their place. */
  revisedInput?: Record<string, Message['content']>;
  /** The provider refused the key or the quota, and so nothing that the run sent. */
  refusedAccount?: true;
  /** Present if this run cut older turns from the model's history. */
  window?: HistoryWindow;
  /** Messages that did not fit the model even alone. Later prompts have a line in their place. */
  oversized?: string[];
  /** User messages that the agent answered without a model, perhaps to refuse them. Later prompts have a line for each. */
  withheld?: string[];
  /** What a guardrail let the model see of tool results, by message id. Later prompts have it in their place. */
  maskedResults?: Record<string, string>;
  /** The provider took the history before this run only without native items and links. */
  plainHistory?: true;
  /** The typed value of RUN_FINISHED. */
  result?: unknown;
}

export interface StoredRun extends RunEnding {
  seq: number;
  uid: string;
  /** Of the run's latest lease. If a database forgets how a run ended, the run ends again, under another token. */
  token: string;
  /** Absent on an entry that only changes the state. */
  runId?: string;
  agent: string;
  parent?: Position;
  input: RunInput;
  output?: RunOutput;
  /** JSON, left unparsed because most readers never look. */
  native?: string;
  /** About how many characters it takes. */
  size: number;
}

/** The runs `first` to `last`, each of which continues the whole run before it. A thread without forks has one. */
export interface Stretch {
  first: number;
  last: number;
  /** Where `first` continues from. */
  parent?: Position;
  /** The newest `runId` in the stretch. */
  runId: string;
}

export interface StoredState {
  digest: string;
  json: string;
}

/** Consecutive events as JSON. Chunks can overlap after a retried write. */
export interface JournalChunk {
  lastEvent: number;
  events: string[];
  /** The same events in the short form of `event-lines.ts`, if the writer has them so. A store may ignore it. */
  lines?: string[];
  /** The id of the stored event before them, if ids were skipped in between. */
  follows?: number;
}

export interface StoredClosing {
  /** The closing event's own id. */
  lastEvent: number;
  event: ClosingEvent;
}

export function summaryOf({ head: _head, ...summary }: StoredThread): ThreadSummary {
  return summary;
}

export function messagesOf({ input, output }: StoredRun): Message[] {
  return output ? input.messages.concat(output.messages) : input.messages;
}

/** How the run left the branch, or how it found it if it has not ended. */
export function latestOf(run: StoredRun): RunInput | RunOutput {
  return run.output ?? run.input;
}

/** The run was neither stopped nor failed. */
export function ranToEnd(status: RunStatus | undefined): boolean {
  return status === 'completed' || status === 'interrupted';
}

/** Empty lists are not stored. */
export function nonEmpty<T>(list: T[]): T[] | undefined {
  return list.length ? list : undefined;
}

export function ownerOf({ tenant, userId }: ThreadOwner): ThreadOwner {
  return { tenant, userId };
}

/** The key as one string, for maps. None of its parts can hold a control character. */
export function keyText({ tenant, userId, threadId }: ThreadKey): string {
  return `${tenant}\n${userId}\n${threadId}`;
}
