import type { TokenUsage } from '@ag-ui/core';
import type { ModelCallRequest, OpenModelCall } from '../interfaces/model-call.js';
import type { AgentWriter } from './agent-writer.js';

/** Announces and counts the model calls of one agent, which come one after another. */
export class ModelMeter {
  private call?: OpenModelCall;

  constructor(private readonly writer: AgentWriter) {}

  /** Rejects if a budget refuses the call. */
  async begin(request: ModelCallRequest): Promise<void> {
    // An attempt that has failed has not ended.
    this.call?.end();
    this.call = await this.writer.beforeModelCall(request);
  }

  end(usage?: TokenUsage): void {
    if (this.call) this.call.end(usage);
    else if (usage) this.writer.addUsage(usage);
  }

  /** A cache has answered, so the call costs nothing. */
  discard(): void {
    this.call?.discard();
  }
}
