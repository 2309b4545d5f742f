import {
  EventType,
  type AGUIEvent,
  type ReasoningEndEvent,
  type ReasoningMessageContentEvent,
  type ReasoningMessageEndEvent,
  type ReasoningMessageStartEvent,
  type ReasoningStartEvent,
  type TextMessageContentEvent,
  type TextMessageEndEvent,
  type TextMessageStartEvent,
  type ToolCallStartEvent,
} from '@ag-ui/core';
import { owned, wholeCharacters, type IdSpace, type Owner, type Span } from './spans.js';

type Start = TextMessageStartEvent | ReasoningMessageStartEvent;
type Content = TextMessageContentEvent | ReasoningMessageContentEvent;
type End = TextMessageEndEvent | ReasoningMessageEndEvent;

interface MessageSpan extends Span {
  role: string;
}

/** The stream rules for text and reasoning. Maps are keyed by the agent's ids. */
export class MessageRules {
  private readonly texts = new Map<string, MessageSpan>();
  private readonly thoughts = new Map<string, MessageSpan>();
  private readonly reasonings = new Map<string, Span>();
  /** The client wants one owner per id across reasoning spans and reasoning messages. */
  private readonly reasoningOwners = new Map<string, Owner>();
  /** The assistant message that a call without a parent joins. */
  private readonly speaking = new Map<Owner, Span>();

  constructor(
    private readonly ids: IdSpace,
    private readonly emit: (event: AGUIEvent) => void,
  ) {}

  idOf(messageId: string): string | undefined {
    return (this.thoughts.get(messageId) ?? this.texts.get(messageId))?.id;
  }

  start(event: Start): MessageSpan {
    const isText = event.type === EventType.TEXT_MESSAGE_START;
    const spans = isText ? this.texts : this.thoughts;
    const { subagentRunId: owner, role = 'assistant' } = event;
    let span = spans.get(event.messageId);
    if (span?.phase === 'open') return span;
    // A closed answer goes on only while nothing has followed it. Some agents reuse one id for every step.
    const mayOpen = span?.phase === 'reserved' || span === this.speaking.get(owner);
    if (!span || !mayOpen || span.owner !== owner || span.role !== role) {
      const id = this.ids.claim(isText ? event.messageId : this.reasoningId(event.messageId, owner));
      spans.set(event.messageId, (span = { id, owner, role, phase: 'open' }));
    }
    span.phase = 'open';
    if (role === 'assistant') this.speaking.set(owner, span);
    else if (!isText) this.reasoningOwners.set(span.id, owner);
    this.emit({ ...event, messageId: span.id, role } as Start);
    return span;
  }

  content(event: Content): void {
    const isText = event.type === EventType.TEXT_MESSAGE_CONTENT;
    let span = (isText ? this.texts : this.thoughts).get(event.messageId);
    if (span?.phase === 'closed' || (event.delta === '' && !event.metadata)) return;
    if (span?.phase !== 'open') {
      const { messageId } = event;
      const start: Start = isText
        ? { type: EventType.TEXT_MESSAGE_START, messageId }
        : { type: EventType.REASONING_MESSAGE_START, messageId, role: 'reasoning' };
      span = this.start(owned(start, event.subagentRunId));
    }
    const delta = wholeCharacters(span, event.delta);
    // Spreading an object costs several times what a literal does, and this runs for every token.
    const isPlain = !event.metadata && event.timestamp === undefined && event.rawEvent === undefined;
    const renamed = isPlain ? { type: event.type, messageId: span.id, delta } : { ...event, messageId: span.id, delta };
    if (delta || event.metadata) this.emit(owned(renamed as Content, span.owner));
  }

  end(event: End): void {
    const isText = event.type === EventType.TEXT_MESSAGE_END;
    const span = (isText ? this.texts : this.thoughts).get(event.messageId);
    if (span?.phase !== 'open') return;
    span.phase = 'closed';
    if (span.held) {
      const type = isText ? EventType.TEXT_MESSAGE_CONTENT : EventType.REASONING_MESSAGE_CONTENT;
      this.emit(owned<Content>({ type, messageId: span.id, delta: span.held }, span.owner));
    }
    this.emit(owned({ ...event, messageId: span.id }, span.owner));
  }

  /** Ends the message, and lets the agent stream it anew under the same id. Returns the id that clients know. */
  reopen(messageId: string): string | undefined {
    const isText = !this.thoughts.has(messageId);
    const span = (isText ? this.texts : this.thoughts).get(messageId);
    if (!span) return undefined;
    span.held = undefined;
    this.end({ type: isText ? EventType.TEXT_MESSAGE_END : EventType.REASONING_MESSAGE_END, messageId });
    span.phase = 'reserved';
    return span.id;
  }

  startReasoning(event: ReasoningStartEvent): void {
    if (this.reasonings.get(event.messageId)?.phase === 'open') return;
    const owner = event.subagentRunId;
    const id = this.reasoningId(event.messageId, owner) ?? this.ids.claim();
    this.reasonings.set(event.messageId, { id, owner, phase: 'open' });
    this.reasoningOwners.set(id, owner);
    this.emit({ ...event, messageId: id });
  }

  endReasoning(event: ReasoningEndEvent): void {
    const span = this.reasonings.get(event.messageId);
    if (span?.phase !== 'open') return;
    span.phase = 'closed';
    this.emit(owned({ ...event, messageId: span.id }, span.owner));
  }

  /** The assistant message that holds this call. */
  parentOf({ parentMessageId, subagentRunId }: ToolCallStartEvent): Span {
    const named = parentMessageId === undefined ? undefined : this.texts.get(parentMessageId);
    if (named?.role === 'assistant' && named.owner === (subagentRunId ?? named.owner)) return named;
    const isNew = parentMessageId !== undefined && !named;
    const current = isNew ? undefined : this.speaking.get(subagentRunId);
    if (current) return current;
    const id = this.ids.claim(parentMessageId);
    const parent: MessageSpan = { id, owner: subagentRunId, role: 'assistant', phase: 'reserved' };
    if (isNew) this.texts.set(parentMessageId, parent);
    this.speaking.set(subagentRunId, parent);
    return parent;
  }

  /** After a result, the next call belongs to a new step of the model. */
  endStep(owner: Owner): void {
    this.speaking.delete(owner);
  }

  close(): void {
    for (const messageId of this.thoughts.keys()) this.end({ type: EventType.REASONING_MESSAGE_END, messageId });
    for (const messageId of this.reasonings.keys()) this.endReasoning({ type: EventType.REASONING_END, messageId });
    for (const messageId of this.texts.keys()) this.end({ type: EventType.TEXT_MESSAGE_END, messageId });
  }

  private reasoningId(wanted: string, owner: Owner): string | undefined {
    return this.reasoningOwners.has(wanted) && this.reasoningOwners.get(wanted) !== owner ? undefined : wanted;
  }
}
