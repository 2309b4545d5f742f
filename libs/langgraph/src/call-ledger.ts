import type { ToolCall } from '@langchain/core/messages';
import { parseArguments, resultEvent, type Emit } from '../../../src/index.js';

export interface OpenCall {
  name: string;
  /** The text that the model wrote, if it wrote it in this run. */
  argsText?: string;
  subagentRunId?: string;
  /** The run of the node whose model made it. */
  nodeRunId?: string;
  /** What a client may see of the error that its tool threw. */
  failure?: string;
  reported?: boolean;
}

/** The tool calls whose results have not reached the graph's state yet. */
export class CallLedger {
  readonly open: Map<string, OpenCall>;

  constructor(
    private readonly emit: Emit,
    carried: [id: string, name: string][],
  ) {
    this.open = new Map(carried.map(([id, name]) => [id, { name }]));
  }

  /** Closes the calls that a node left out of what it returned, such as those of `withStructuredOutput`. */
  closeDiscarded(nodeRunId: string, returned: ToolCall[]): void {
    for (const [id, call] of this.open) {
      if (call.nodeRunId !== nodeRunId || returned.some((each) => each.id === id)) continue;
      // Broken arguments stay open. The module then drops this run's checkpoint, which a provider might refuse.
      if (!parseArguments(call.argsText)) continue;
      this.report(id, 'The graph recorded no result for this call.');
      this.open.delete(id);
    }
  }

  /** Tells the client a call's result, once. */
  report(toolCallId: string, content: string): void {
    const call = this.open.get(toolCallId);
    if (!call || call.reported) return;
    call.reported = true;
    this.emit(resultEvent(toolCallId, content, call.subagentRunId));
  }
}
