import type { Interrupt, ResumeEntry } from '@ag-ui/core';
import { toolResultText, type AdapterContext, type AdapterTool } from '../../../src/index.js';
import { pairResults, resultMessage, withoutParts, type LoopItem, type LoopMessage } from './messages.js';
import type { Speaker } from './speaker.js';
import { ToolFailure } from './tool-results.js';

export interface ToolCall {
  toolCallId: string;
  toolName: string;
  args: unknown;
}

/** A call that stopped partway to ask something. It is kept with the run's messages, so any process can resume it. */
export interface Pause<TState = unknown> extends ToolCall {
  role: 'pause';
  interruptIds: string[];
  state: TState;
}

/** One framework's way to drive an agent. */
export interface Loop<TState = unknown> {
  /** Calls the model and its tools until they end or the lane waits. Returns the new messages. */
  stream(messages: LoopMessage[]): Promise<LoopMessage[]>;
  /** Continues a paused call, and returns its result. */
  resume(pause: Pause<TState>, answer: ResumeEntry, messages: LoopMessage[]): Promise<unknown>;
}

/** Neither framework lets a running tool end without a result, so a deferred call returns this. Nobody gets to see it. */
export const PLACEHOLDER = '[deferred by nestjs-agui]';

/** One agent's part in a run: what it says, and which of its calls wait for someone. */
export class Lane {
  readonly interrupts: Interrupt[] = [];
  private readonly pauses: Pause[] = [];
  private readonly deferred = new Set<string | undefined>();

  constructor(
    readonly speaker: Speaker,
    readonly signal: AbortSignal,
    private readonly context: Pick<AdapterContext, 'run' | 'describeToolError'>,
  ) {}

  /** The loop must not call the model again. */
  get waiting(): boolean {
    return this.deferred.size > 0;
  }

  defer(toolCallId: string): string {
    this.deferred.add(toolCallId);
    return PLACEHOLDER;
  }

  pause({ toolCallId, toolName, args }: ToolCall, interrupts: Interrupt[], state: unknown): string {
    this.interrupts.push(...interrupts);
    this.pauses.push({
      role: 'pause',
      toolCallId,
      toolName,
      args,
      interruptIds: interrupts.map(({ id }) => id),
      state,
    });
    return this.defer(toolCallId);
  }

  interruptsOf(toolCallId: string): Interrupt[] {
    const pause = this.pauses.find((candidate) => candidate.toolCallId === toolCallId);
    return this.interrupts.filter(({ id }) => pause?.interruptIds.includes(id));
  }

  /** Sends a call's result to the client, unless it is a placeholder. */
  report(toolCallId: string, value: unknown): void {
    if (!this.deferred.has(toolCallId)) this.speaker.result(toolCallId, value);
  }

  async callModuleTool(tool: AdapterTool, args: unknown, toolCallId: string): Promise<string> {
    const outcome = await tool.execute(args, toolCallId);
    if (outcome.status === 'deferred') return this.defer(toolCallId);
    if (outcome.status === 'failed') throw new ToolFailure(outcome.content);
    return outcome.content;
  }

  /** Logs what one of the framework's own tools threw, and returns an error that is safe to show. */
  failure(error: unknown): ToolFailure {
    if (error instanceof ToolFailure) return error;
    const message = this.signal.aborted ? 'The run was stopped.' : this.context.describeToolError(error);
    return new ToolFailure(message, { cause: error });
  }

  /** Resumes the answered calls among `items`, then lets the model go on if nothing waits. Returns the new items. */
  async advance<TState>(loop: Loop<TState>, items: LoopItem[]): Promise<LoopItem[]> {
    const history = items.filter((item) => item.role !== 'pause');
    const added: LoopMessage[] = [];
    for (const item of items) {
      if (item.role !== 'pause') continue;
      const answer = this.context.run.resume.find(({ interruptId }) => item.interruptIds.includes(interruptId));
      if (answer) added.push(await this.resume(loop, item as Pause<TState>, answer, history));
    }
    if (!this.waiting) added.push(...(await loop.stream(pairResults([...history, ...added]))));
    this.speaker.finishStep();
    const kept = withoutParts(added, (part) => part.type === 'tool-result' && this.deferred.has(part.toolCallId));
    return [...kept, ...this.pauses];
  }

  private async resume<TState>(
    loop: Loop<TState>,
    pause: Pause<TState>,
    answer: ResumeEntry,
    history: LoopMessage[],
  ): Promise<LoopMessage> {
    this.signal.throwIfAborted();
    this.speaker.markSent(pause.toolCallId);
    const result = await loop.resume(pause, answer, history).catch((error: unknown) => this.failure(error));
    const failed = result instanceof ToolFailure;
    const text = failed ? result.message : toolResultText(result);
    this.report(pause.toolCallId, text);
    return resultMessage(pause, text, failed);
  }
}
