import type { AGUIEvent, Context, Message, ResumeEntry } from '@ag-ui/core';
import type { StandardSchemaV1 } from '@standard-schema/spec';
import type { Observable } from 'rxjs';
import type { JsonSchema } from '../protocol/json-schema.js';
import type { ModelCallMeter } from './model-call.js';
import type { AguiUser } from './user.js';

/** AG-UI events, or strings as assistant text. RUN_STARTED and the closing event are optional. */
export type AguiOutput =
  AsyncIterable<AGUIEvent | string> | Iterable<AGUIEvent | string> | Observable<AGUIEvent | string>;

export interface AguiState {
  get<T = Record<string, unknown>>(): T;
  /** Merges the keys into the state and tells the client. `undefined` removes a key. */
  update(keys: Record<string, unknown>): void;
}

export interface AguiQuestion<T = unknown> {
  message: string;
  /** Answers are checked against its JSON Schema before the run resumes. */
  responseSchema: StandardSchemaV1<T, unknown> | JsonSchema;
  expiresAt?: Date;
}

/** `deferred`: the call waits for the frontend or a person. Its result arrives in a later run. */
export type ToolOutcome = { status: 'done' | 'failed'; content: string } | { status: 'deferred' };

/** In a durable run: an earlier attempt started the call and died, so it may have taken effect. Do not retry it. */
export type UnknownOutcome = { status: 'unknown'; content: string };

/** One run of an agent. It holds live objects and is never serialised. */
export interface AguiRun {
  readonly user: AguiUser;
  readonly agent: string;
  readonly threadId: string;
  readonly runId: string;
  /** Counts from 1. Only a durable run gets another attempt, after a crash or a deploy. */
  readonly attempt: number;
  /** The user text that this turn answers. */
  readonly text: string;
  /** The stored branch, from where its history was cut, plus what is new. The messages are frozen. */
  readonly messages: Message[];
  /** What this request adds: user messages and results of frontend tools. */
  readonly newMessages: Message[];
  readonly state: AguiState;
  readonly context: Context[];
  readonly forwardedProps: unknown;
  /** Checked answers to the interrupts that the agent raised itself, under the ids that it gave them. */
  readonly resume: ResumeEntry[];
  readonly signal: AbortSignal;
  emit(event: AGUIEvent): void;
  /**
   * Pauses the run with a question. On resume the calling tool or agent starts again from its top, and this
   * returns the answer, or `undefined` if the question was cancelled or expired. Ask before any side effect.
   */
  ask<T = unknown>(question: AguiQuestion<T>): Promise<T | undefined>;
  /** For agents without a framework: streams a call to one of the agent's tools, and its result. */
  callTool(name: string, args?: unknown): Promise<ToolOutcome | UnknownOutcome>;
  /**
   * For durable agents without a framework: the next attempt, if there is one, starts with the messages and the state
   * so far. It rejects if the run has ended or moved to another replica. In any other agent or tool it does nothing.
   */
  checkpoint(): Promise<void>;
}

/** Folds the turns that leave the model's history into the `summary` so far, and returns the new one. */
export type AguiSummariser = (
  cut: { messages: Message[]; summary?: string },
  run: AguiRun,
  meter: ModelCallMeter,
) => string | Promise<string>;
