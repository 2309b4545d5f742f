import { EventType, type CustomEvent, type UserMessage } from '@ag-ui/core';

// Both travel as custom events, so that they keep their place in the stream through any interceptor.
export const WITHDRAW_TEXT = 'nestjs-agui.withdraw_text';
export const REVISE_INPUT = 'nestjs-agui.revise_input';

/**
 * Takes back the text of an assistant or reasoning message of this run; its calls stay. To replace the text,
 * stream the message again under the same id. End the message first, so that no interceptor holds a rest of it.
 */
export function withdrawText(messageId: string): CustomEvent {
  return { type: EventType.CUSTOM, name: WITHDRAW_TEXT, value: { messageId } };
}

/** Replaces what a user message says with what the framework kept of it. Without `content`, it was blocked. */
export function reviseInput(messageId: string, content?: UserMessage['content']): CustomEvent {
  return { type: EventType.CUSTOM, name: REVISE_INPUT, value: { messageId, content } };
}
