import type { TokenUsage } from '@ag-ui/core';

/** A model call that is about to be made. A name is absent if the framework does not give it beforehand. */
export interface ModelCallInfo {
  provider?: string;
  model?: string;
}

export interface ModelCallRequest extends ModelCallInfo {
  /** What the model is sent, in any form. It is read only to estimate the call. `run.messages` by default. */
  prompt?: unknown;
}

/** A model call that is under way. If the run is stopped before it ends, it is counted by an estimate. */
export interface OpenModelCall {
  /** Counts the call, by an estimate if `usage` has no counts. Without `usage`, a call with no output costs nothing. */
  end(usage?: TokenUsage): void;
  /** Says that the model was not called after all, as when a cache has answered. */
  discard(): void;
}

/** How the code that calls a model submits to budgets, and has its tokens counted. */
export interface ModelCallMeter {
  /** Await it before each model call, a subagent's too. It rejects if the run has ended, as when a budget refuses. */
  beforeModelCall(request?: ModelCallRequest): Promise<OpenModelCall>;
  /** Counts one model call, and ends the newest that is open. Report each as it ends, so that a stopped run keeps it. */
  addUsage(usage: TokenUsage): void;
}
