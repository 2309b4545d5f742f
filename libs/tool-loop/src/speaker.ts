import { randomUUID } from 'node:crypto';
import { EventType, type AGUIEvent, type Interrupt } from '@ag-ui/core';
import { ModelStep, resultEvent, toolResultText, type Emit } from '../../../src/index.js';

/** Sends the events of one agent: its steps, the results of its calls, and its subagents. */
export class Speaker {
  /** The current model call, which takes text and the fragments of calls. */
  step: ModelStep;
  private steps = 0;
  private stepName?: string;
  /** Calls that clients have in full, and that wait for a result. */
  private readonly sent = new Set<string>();
  /** Events of subagents that started before the framework's stream delivered their call. */
  private readonly early = new Map<string, AGUIEvent[]>();

  constructor(
    private readonly emit: Emit,
    readonly subagentRunId?: string,
  ) {
    this.step = new ModelStep(emit, { subagentRunId });
  }

  startStep(): void {
    this.finishStep();
    const { subagentRunId } = this;
    this.step = new ModelStep(this.emit, { subagentRunId });
    this.stepName = `step-${++this.steps}`;
    this.emit({ type: EventType.STEP_STARTED, stepName: this.stepName, subagentRunId });
  }

  finishStep(): void {
    const { stepName, subagentRunId } = this;
    this.step.endMessages();
    if (stepName) this.emit({ type: EventType.STEP_FINISHED, stepName, subagentRunId });
    this.stepName = undefined;
  }

  /** Keeps a step's stretches of reasoning apart. Some providers end the last one only after the text has begun. */
  endReasoning(): void {
    if (!this.step.spoke) this.step.endMessages();
  }

  /** `args` is sent only if no fragment was. */
  endCall(toolCallId: string, toolName: string, args: unknown): void {
    if (this.sent.has(toolCallId)) return;
    this.step.endMessages();
    this.step.endCall(toolCallId, toolName, JSON.stringify(args ?? {}));
    this.markSent(toolCallId);
  }

  /** Notes that clients have the whole call, from this run or an earlier one. */
  markSent(toolCallId: string): void {
    this.sent.add(toolCallId);
    this.early.get(toolCallId)?.forEach((event) => this.emit(event));
    this.early.delete(toolCallId);
  }

  result(toolCallId: string, value: unknown): void {
    // Some providers use the same id again in the next step.
    this.sent.delete(toolCallId);
    this.emit(resultEvent(toolCallId, toolResultText(value), this.subagentRunId));
  }

  /** Starts a subagent under a call. Pass the id that it had before, to continue one that was suspended. */
  delegate(parentToolCallId: string, name: string, subagentRunId: string = randomUUID()): Speaker {
    if (!this.sent.has(parentToolCallId)) this.early.set(parentToolCallId, []);
    const emit: Emit = (event) => {
      const held = this.early.get(parentToolCallId);
      if (held) held.push(event);
      else this.emit(event);
    };
    const parentSubagentRunId = this.subagentRunId;
    emit({ type: EventType.SUBAGENT_STARTED, subagentRunId, name, parentToolCallId, parentSubagentRunId });
    return new Speaker(emit, subagentRunId);
  }

  /** Ends a subagent: suspended if it raised interrupts. */
  finish(interrupts: Interrupt[]): void {
    this.finishStep();
    const interruptIds = interrupts.map(({ id }) => id);
    const outcome =
      interruptIds.length > 0 ? { type: 'suspended' as const, interruptIds } : { type: 'success' as const };
    this.emit({ type: EventType.SUBAGENT_FINISHED, subagentRunId: this.subagentRunId!, outcome });
  }

  fail(message: string): void {
    this.finishStep();
    this.emit({ type: EventType.SUBAGENT_ERROR, subagentRunId: this.subagentRunId!, message });
  }
}
