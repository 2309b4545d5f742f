import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import type { AdapterContext } from '../interfaces/adapter.js';
import type { AgentWriter } from './agent-writer.js';
import { partsOf, resultMessage, storable, type LoopMessage, type LoopPart } from './loop-messages.js';

/** How far a framework's stream may be behind its tools, as with a transform that slows the text down. */
const MAX_LAG_MS = 120_000;
const POLL_MS = 5;

type Read<T> = () => T | Promise<T>;

/** Stores each step of a durable `ToolLoop` between its model call and its tools. */
export class StepCheckpoints {
  private step?: { read: Read<LoopMessage[]>; stored?: Promise<void> };
  /** What the newest checkpoint has behind `earlier`. */
  private messages: LoopMessage[] = [];

  constructor(
    private readonly context: Pick<AdapterContext, 'checkpoint'>,
    private readonly writer: AgentWriter,
    /** What the run had added when the framework's loop began. */
    private readonly earlier: readonly LoopMessage[],
  ) {}

  /** Call it for each model step, before its tools. `read` gives what the loop has added, with this step's calls. */
  noteStep(read: Read<LoopMessage[]>): void {
    this.step = { read };
  }

  /** Stores the step, once for all its tools. If this rejects, the writer's signal is aborted. */
  async beforeTool(toolCallId: string): Promise<void> {
    const { step, writer } = this;
    if (step) await (step.stored ??= this.storeStep(step.read, toolCallId).catch((error) => writer.abort(error)));
    writer.signal.throwIfAborted();
  }

  /** The same for a subagent that the framework drives itself. A call that it resumes is not sent again. */
  async beforeSubagentTool(toolCallId: string): Promise<void> {
    await this.streamCaughtUp(() => this.writer.calls.get(toolCallId)?.phase !== 'streaming');
    await this.context.checkpoint!();
  }

  /** Stores what the model gets of a result, before clients get something else. Of two results, the first counts. */
  async beforeResult(toolCallId: string, forModel: Read<LoopMessage>): Promise<void> {
    if (this.writer.subagentRunId || this.writer.isDeferred(toolCallId)) return;
    if (!openCalls(this.messages).some((call) => call.toolCallId === toolCallId)) return;
    await this.store([...this.messages, await forModel()]);
  }

  private async storeStep(read: Read<LoopMessage[]>, running: string): Promise<void> {
    const { calls, subagentRunId } = this.writer;
    const messages = await read();
    // An earlier step may have had the same ids, but its calls have their results.
    const isSent = ({ toolCallId = '' }: LoopPart): boolean => {
      const call = calls.get(toolCallId);
      return call?.reply === calls.get(running)?.reply && call?.phase !== 'streaming';
    };
    await this.streamCaughtUp(() => calls.get(running)?.phase === 'sent' && openCalls(messages).every(isSent));
    // No attempt goes on with a subagent, so only its events are kept.
    await (subagentRunId ? this.context.checkpoint!() : this.store(messages));
  }

  /** The items must have each result that clients have, such as that of a call which the framework refused at once. */
  private store(messages: LoopMessage[]): Promise<void> {
    const sent = openCalls(messages).flatMap(({ toolCallId = '' }) => {
      const { name: toolName = '', result } = this.writer.calls.get(toolCallId) ?? {};
      return result ? resultMessage({ toolCallId, toolName }, result.text, result.status !== 'done') : [];
    });
    this.messages = [...messages, ...sent];
    return this.context.checkpoint!({ items: [...this.earlier, ...this.messages].map(storable) });
  }

  /** These frameworks start a tool without waiting for their stream to be read. */
  private async streamCaughtUp(isSent: () => boolean): Promise<void> {
    await nextTurn();
    for (let waited = 0; !isSent(); waited += POLL_MS) {
      if (waited > MAX_LAG_MS) throw new Error("A durable agent's stream must pass on a call before its tool runs.");
      await sleep(POLL_MS, undefined, { signal: this.writer.signal });
    }
  }
}

/** The calls of the last step that have no result among the messages. */
function openCalls(messages: LoopMessage[]): LoopPart[] {
  const step = messages.slice(messages.findLastIndex(({ role }) => role === 'assistant'));
  const parts = step.flatMap(partsOf);
  const answered = new Set(parts.flatMap(({ type, toolCallId }) => (type === 'tool-result' ? toolCallId : [])));
  return parts.filter((part) => part.type === 'tool-call' && !part.providerExecuted && !answered.has(part.toolCallId));
}
