import { randomUUID, type Tool, type ToolCall, type ToolMessage } from '@ag-ui/client';
import type { ThreadView } from '../../../../src/protocol/views.js';
import { runToolOnce, type ToolOutcome } from '../run-tool-once.js';

export interface FrontendTool extends Tool {
  /** What it returns or throws is the result. `args` is what the model wrote, so check it. */
  execute: (args: unknown, context: { toolCallId: string; signal: AbortSignal }) => unknown;
  /** The tool may run again if a reload cut it off, as a tool that only reads or asks the user can. */
  idempotent?: boolean;
}

/** Answers the calls that a thread has left to this page. */
export class FrontendTools {
  /** Kept until the server has them, so that a request which fails can be repeated without running a tool again. */
  private readonly outcomes = new Map<string, ToolOutcome>();

  constructor(private readonly source: FrontendTool[] | (() => FrontendTool[]) = []) {}

  get declarations(): Tool[] {
    return this.tools.map(({ execute: _execute, idempotent: _idempotent, ...declaration }) => declaration);
  }

  /** The first call that waits for a tool of this page. */
  nextCall({ messages, pendingToolCallIds }: ThreadView): ToolCall | undefined {
    for (const id of this.outcomes.keys()) if (!pendingToolCallIds.includes(id)) this.outcomes.delete(id);
    if (!pendingToolCallIds.length) return undefined;
    return messages
      .flatMap((message) => (message.role === 'assistant' && message.toolCalls) || [])
      .find((call) => pendingToolCallIds.includes(call.id) && this.toolFor(call));
  }

  /** Rejects as soon as the signal is aborted, whether or not the tool heeds it. */
  async answer(thread: ThreadView, call: ToolCall, signal: AbortSignal): Promise<ToolMessage> {
    const outcome = this.outcomes.get(call.id) ?? (await untilAborted(this.run(thread, call, signal), signal));
    return { id: randomUUID(), role: 'tool', toolCallId: call.id, ...outcome };
  }

  private async run({ threadId, createdAt }: ThreadView, call: ToolCall, signal: AbortSignal): Promise<ToolOutcome> {
    const tool = this.toolFor(call)!;
    const execute = (): unknown =>
      tool.execute(JSON.parse(call.function.arguments || '{}'), { toolCallId: call.id, signal });
    // A call's id is unique only in its thread, and a thread's id only for one user until it is deleted.
    const key = `${threadId}/${createdAt}/${call.id}`;
    const outcome = await runToolOnce(key, execute, { idempotent: tool.idempotent, signal });
    this.outcomes.set(call.id, outcome);
    return outcome;
  }

  private get tools(): FrontendTool[] {
    return typeof this.source === 'function' ? this.source() : this.source;
  }

  private toolFor(call: ToolCall): FrontendTool | undefined {
    return this.tools.find(({ name }) => name === call.function.name);
  }
}

function untilAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason as Error);
    signal.addEventListener('abort', abort);
    work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
  });
}
