import type { AGUIEvent, Message } from '@ag-ui/core';
import type { Observable } from 'rxjs';
import type { ModelCallInfo } from './model-call.js';
import type { AguiRun } from './run.js';
import type { AguiUser } from './user.js';

/** What to store and run in place of the request's own input. */
export interface InputChanges {
  /** `run.newMessages` as they should be stored, matched by id. A user message can be left out. */
  messages?: Message[];
  state?: unknown;
}

export interface AguiHandler {
  /** Subscribe to the result at most once. It ends with RUN_FINISHED or RUN_ERROR, and has no chunk events. */
  handle(changes?: InputChanges): Observable<AGUIEvent>;
}

export interface InterceptedCall {
  toolCallId: string;
  toolName: string;
  args: unknown;
}

/**
 * Where a value comes from: the state, title or metadata in a change of a thread, the answer to an interrupt, or the
 * arguments in the record of an approval.
 */
export interface ValueSource {
  kind: 'state' | 'title' | 'metadata' | 'answer' | 'arguments';
  user: AguiUser;
  threadId: string;
}

/**
 * Sees a run's input and every event before they are stored for clients or sent.
 * An `HttpException` thrown before `next.handle()` is the HTTP answer, and nothing is stored.
 */
export interface AguiInterceptor {
  intercept?(run: AguiRun, next: AguiHandler): Observable<AGUIEvent> | Promise<Observable<AGUIEvent>>;
  /**
   * Called before each model call, once the run's usage so far is stored. A throw ends the run, with the code and the
   * message of an `HttpException` below 500 or an `AguiRunError`. The run's input and decisions are already stored.
   */
  beforeModelCall?(run: AguiRun, call: ModelCallInfo): void | Promise<void>;
  /** Wraps each execution of an `@AguiTool`, after its guards and approval. A throw becomes the call's error. */
  interceptTool?(run: AguiRun, call: InterceptedCall, next: () => Promise<unknown>): Promise<unknown>;
  /**
   * Returns what to use in place of a value that a user wrote outside any message. A state, a title or metadata
   * passes here before it is stored. An answer reaches its tool as it came, and passes here each time that it is shown.
   */
  interceptValue?(value: unknown, source: ValueSource): unknown;
}
