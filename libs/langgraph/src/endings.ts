import { AguiRunError } from '../../../src/index.js';
import { adapterError, type AgentWriter } from '../../adapter/src/index.js';
import { isLimitError, originalError, piiMatches } from './internals.js';

export const isGuardrail = (error: unknown): boolean =>
  piiMatches(error) !== undefined || (error instanceof AguiRunError && error.code === 'guardrail');

/** Why a graph's run is no success, although LangGraph may take it for one. */
export class Endings {
  /** By node, why its latest reply is not whole. The graph goes on: it may mask that reply, or ask again. */
  private readonly incomplete = new Map<string, unknown>();

  constructor(private readonly writer: AgentWriter) {}

  /** Whether the run would be no success if the graph ended now. */
  get hasIncompleteReply(): boolean {
    return this.incomplete.size > 0;
  }

  /** Ends the run before the graph's next step. */
  abort(error: unknown): void {
    this.writer.abort(error);
  }

  noteReply(node: string, failure: unknown): void {
    if (failure) this.incomplete.set(node, failure);
    else this.incomplete.delete(node);
  }

  assertComplete(): void {
    this.writer.signal.throwIfAborted();
    for (const failure of this.incomplete.values()) throw failure;
  }

  /** The true cause of what the graph threw. A truncated reply, for one, makes a parser throw. */
  explain(thrown: unknown): unknown {
    if (this.writer.signal.aborted) return this.writer.signal.reason;
    const error = originalError(thrown);
    if (piiMatches(error)) return adapterError('guardrail', (error as Error).message);
    if (isLimitError(error)) return adapterError('max_turns', error);
    return error instanceof AguiRunError ? error : ([...this.incomplete.values()].at(0) ?? error);
  }
}
