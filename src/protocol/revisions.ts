import { isDeepStrictEqual } from 'node:util';
import { EventType, type AGUIEvent, type CustomEvent, type Message, type UserMessage } from '@ag-ui/core';
import { UserMessageSchema } from '@ag-ui/core/schemas';
import { isRecord, parseArguments } from './json.js';
import { assistantTexts } from './transcript.js';

// Both travel as custom events, so that they keep their place in the stream through any interceptor.
const WITHDRAW_TEXT = 'nestjs-agui.withdraw_text';
const REVISE_INPUT = 'nestjs-agui.revise_input';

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

/** What stands in for a user message that was blocked. */
export const BLOCKED_INPUT = '[This message was blocked.]';

export type Revision =
  | { of: 'output'; messageId: string }
  | { of: 'input'; messageId: string; content: UserMessage['content']; blocked: boolean };

export function revisionIn({ name, value }: CustomEvent): Revision | undefined {
  if (!isRecord(value) || typeof value.messageId !== 'string') return undefined;
  const { messageId } = value;
  if (name === WITHDRAW_TEXT) return { of: 'output', messageId };
  if (name !== REVISE_INPUT) return undefined;
  const content = UserMessageSchema.shape.content.safeParse(value.content).data as UserMessage['content'] | undefined;
  return { of: 'input', messageId, content: content ?? BLOCKED_INPUT, blocked: content === undefined };
}

/** What is left of a message whose text is withdrawn. A snapshot cannot remove reasoning, so that stays, blank. */
export function withoutText(message: Message): Message | undefined {
  const { id, subagentRunId } = message;
  const owner = subagentRunId !== undefined && { subagentRunId };
  if (message.role === 'reasoning') return { id, role: 'reasoning', content: '', ...owner };
  const toolCalls = message.role === 'assistant' ? message.toolCalls : undefined;
  return toolCalls && { id, role: 'assistant', toolCalls, ...owner };
}

export function revised(messages: Message[], revision: Revision): Message[] {
  return messages.flatMap((message) => {
    if (message.id !== revision.messageId) return message;
    if (revision.of === 'output') return withoutText(message) ?? [];
    return message.role === 'user' ? { ...message, content: revision.content } : message;
  });
}

/**
 * Frameworks read a typed result from the model's text before a guardrail masks that text. If the text was taken back,
 * the result is read from the answer that took its place, and there is none unless that is a JSON object too.
 */
export function keptResult(result: unknown, withdrawn: string[], messages: Message[]): unknown {
  const source = withdrawn.findLast((text) => isDeepStrictEqual(parseArguments(text), result));
  if (result === undefined || source === undefined) return result;
  const answers = assistantTexts(messages);
  return answers.some((text) => text.includes(source)) ? result : parseArguments(answers.at(-1));
}

/** An event that was sent before the revision, as a replay may show it. It keeps its place, so that no id changes. */
export function scrubbed(event: AGUIEvent, revision: Revision): AGUIEvent {
  if (event.type === EventType.MESSAGES_SNAPSHOT) return { ...event, messages: revised(event.messages, revision) };
  if (revision.of === 'input' || !('messageId' in event) || event.messageId !== revision.messageId) return event;
  return { ...event, metadata: undefined, rawEvent: undefined, ...('delta' in event && { delta: '' }) } as AGUIEvent;
}
