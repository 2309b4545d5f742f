import { randomUUID } from 'node:crypto';
import { EventType, type AGUIEvent } from '@ag-ui/core';
import { Observable } from 'rxjs';
import { withdrawText } from '../protocol/revisions.js';

export type Emit = (event: AGUIEvent) => void;

/** `name` is that of the agent that speaks. */
export interface Speaker {
  subagentRunId?: string;
  name?: string;
}

export interface CallOptions {
  /** The provider runs the tool, such as its web search. Other models never get the call or its result. */
  providerExecuted?: boolean;
}

/** An adapter's output when its events come from callbacks: it ends, or fails, with `work`. */
export function pushEvents(work: (emit: Emit) => Promise<unknown>): Observable<AGUIEvent> {
  return new Observable((subscriber) => {
    work((event) => subscriber.next(event)).then(
      () => subscriber.complete(),
      (error: unknown) => subscriber.error(error),
    );
  });
}

/** Where a reply stands in the thread, as JSON. */
export interface WrittenReply {
  speaker: Speaker;
  textIds: string[];
  reasoningIds: string[];
}

/** The events of one model call: its reasoning, then one assistant message that holds its text and calls. */
export class ModelStep {
  spoke = false;
  reasoned = false;
  protected messageId: string = randomUUID();
  private readonly textIds: string[] = [];
  private readonly reasoningIds: string[] = [];
  private reasoningId?: string;
  private speaking = false;
  private readonly calls = new Map<string, { hasArguments: boolean }>();

  constructor(
    private readonly sink: Emit,
    private readonly speaker: Speaker = {},
  ) {}

  get written(): WrittenReply {
    return { speaker: this.speaker, textIds: [...this.textIds], reasoningIds: [...this.reasoningIds] };
  }

  /** Takes over the messages of a reply that an earlier attempt wrote, so that they can be replaced or withdrawn. */
  adopt({ textIds, reasoningIds }: WrittenReply): void {
    this.textIds.push(...textIds);
    this.reasoningIds.push(...reasoningIds);
    this.messageId = textIds.at(-1) ?? this.messageId;
  }

  /** The ids of the messages that `withdraw` would take back. */
  get messageIds(): string[] {
    return [...this.textIds, ...this.reasoningIds];
  }

  reason(delta: string): void {
    if (!delta) return;
    if (!this.reasoningId) {
      this.reasoned = true;
      const messageId = (this.reasoningId = randomUUID());
      this.reasoningIds.push(messageId);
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
      this.textIds.push(messageId);
      this.emit({ type: EventType.TEXT_MESSAGE_START, messageId, role: 'assistant', name: speaker.name });
    }
    this.emit({ type: EventType.TEXT_MESSAGE_CONTENT, messageId: this.messageId, delta });
  }

  /** Takes back the text so far, and says `text` in its place. Reasoning and calls stay. */
  replaceText(text: string): void {
    this.endMessages();
    for (const messageId of this.textIds.splice(0)) this.sink(withdrawText(messageId));
    this.spoke = false;
    this.say(text);
    this.endMessages();
  }

  /** Takes back the text and the reasoning, as when a guardrail blocks them or the framework tries again. */
  withdraw(): void {
    this.replaceText('');
    for (const messageId of this.reasoningIds.splice(0)) this.sink(withdrawText(messageId));
    this.reasoned = false;
  }

  startCall(toolCallId: string, toolCallName: string, { providerExecuted }: CallOptions = {}): void {
    if (this.calls.has(toolCallId)) return;
    this.endReasoning();
    this.calls.set(toolCallId, { hasArguments: false });
    this.emit({
      type: EventType.TOOL_CALL_START,
      toolCallId,
      toolCallName,
      parentMessageId: this.messageId,
      ...(providerExecuted && { metadata: { providerExecuted } }),
    });
  }

  addArguments(toolCallId: string, delta: string): void {
    const call = this.calls.get(toolCallId);
    if (!call || !delta) return;
    call.hasArguments = true;
    this.emit({ type: EventType.TOOL_CALL_ARGS, toolCallId, delta });
  }

  /** Also sends whatever the provider did not stream. */
  endCall(toolCallId: string, name: string, args: string, options?: CallOptions): void {
    this.startCall(toolCallId, name, options);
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

  protected emit(event: AGUIEvent): void {
    const { subagentRunId } = this.speaker;
    this.sink(subagentRunId ? Object.assign(event, { subagentRunId }) : event);
  }
}
