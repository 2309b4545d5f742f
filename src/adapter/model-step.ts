import { randomUUID } from 'node:crypto';
import { EventType, type AGUIEvent } from '@ag-ui/core';
import { Observable } from 'rxjs';

export type Emit = (event: AGUIEvent) => void;

/** An adapter's output when its events come from callbacks: it ends, or fails, with `work`. */
export function pushEvents(work: (emit: Emit) => Promise<unknown>): Observable<AGUIEvent> {
  return new Observable((subscriber) => {
    work((event) => subscriber.next(event)).then(
      () => subscriber.complete(),
      (error: unknown) => subscriber.error(error),
    );
  });
}

/** The events of one model call: its reasoning, then one assistant message that holds its text and calls. */
export class ModelStep {
  spoke = false;
  reasoned = false;
  private messageId = randomUUID();
  private reasoningId?: string;
  private speaking = false;
  private readonly calls = new Map<string, { hasArguments: boolean }>();

  /** `name` is that of the agent that speaks. */
  constructor(
    private readonly sink: Emit,
    private readonly speaker: { subagentRunId?: string; name?: string } = {},
  ) {}

  reason(delta: string): void {
    if (!delta) return;
    if (!this.reasoningId) {
      this.reasoned = true;
      const messageId = (this.reasoningId = randomUUID());
      this.emit({ type: EventType.REASONING_START, messageId });
      this.emit({ type: EventType.REASONING_MESSAGE_START, messageId, role: 'reasoning' });
    }
    this.emit({ type: EventType.REASONING_MESSAGE_CONTENT, messageId: this.reasoningId, delta });
  }

  say(delta: string): void {
    if (!delta) return;
    this.endReasoning();
    if (!this.speaking) {
      // A message that has ended cannot be continued.
      if (this.spoke) this.messageId = randomUUID();
      this.speaking = this.spoke = true;
      const { messageId, speaker } = this;
      this.emit({ type: EventType.TEXT_MESSAGE_START, messageId, role: 'assistant', name: speaker.name });
    }
    this.emit({ type: EventType.TEXT_MESSAGE_CONTENT, messageId: this.messageId, delta });
  }

  startCall(toolCallId: string, toolCallName: string): void {
    if (this.calls.has(toolCallId)) return;
    this.endReasoning();
    this.calls.set(toolCallId, { hasArguments: false });
    this.emit({ type: EventType.TOOL_CALL_START, toolCallId, toolCallName, parentMessageId: this.messageId });
  }

  addArguments(toolCallId: string, delta: string): void {
    const call = this.calls.get(toolCallId);
    if (!call || !delta) return;
    call.hasArguments = true;
    this.emit({ type: EventType.TOOL_CALL_ARGS, toolCallId, delta });
  }

  /** Also sends whatever the provider did not stream. */
  endCall(toolCallId: string, name: string, args: string): void {
    this.startCall(toolCallId, name);
    if (!this.calls.get(toolCallId)?.hasArguments) this.addArguments(toolCallId, args);
    this.emit({ type: EventType.TOOL_CALL_END, toolCallId });
  }

  endMessages(): void {
    this.endReasoning();
    if (this.speaking) this.emit({ type: EventType.TEXT_MESSAGE_END, messageId: this.messageId });
    this.speaking = false;
  }

  private endReasoning(): void {
    const messageId = this.reasoningId;
    if (!messageId) return;
    this.reasoningId = undefined;
    this.emit({ type: EventType.REASONING_MESSAGE_END, messageId });
    this.emit({ type: EventType.REASONING_END, messageId });
  }

  private emit(event: AGUIEvent): void {
    const { subagentRunId } = this.speaker;
    this.sink(subagentRunId ? Object.assign(event, { subagentRunId }) : event);
  }
}
