import { randomUUID } from 'node:crypto';
import { EventType, type Message } from '@ag-ui/core';

const reasoningTypes = new Map<unknown, EventType>([
  ['THINKING_START', EventType.REASONING_START],
  ['THINKING_END', EventType.REASONING_END],
  ['THINKING_TEXT_MESSAGE_START', EventType.REASONING_MESSAGE_START],
  ['THINKING_TEXT_MESSAGE_CONTENT', EventType.REASONING_MESSAGE_CONTENT],
  ['THINKING_TEXT_MESSAGE_END', EventType.REASONING_MESSAGE_END],
]);

const idPrefix = 'legacy-thinking-';

/** Servers that send THINKING events predate the reasoning role, and refuse a transcript that has it. */
export function isLegacyThinking(message: Message): boolean {
  return message.id.startsWith(idPrefix);
}

/** Turns the THINKING events of old protocol versions, which have no ids, into REASONING events. */
export class ThinkingEvents {
  private readonly openIds: { span?: string; message?: string } = {};

  upgrade(event: Record<string, unknown>): Record<string, unknown> {
    const type = reasoningTypes.get(event.type);
    if (!type) return event;
    const key = type === EventType.REASONING_START || type === EventType.REASONING_END ? 'span' : 'message';
    const messageId = (this.openIds[key] ??= idPrefix + randomUUID());
    if (type === EventType.REASONING_END || type === EventType.REASONING_MESSAGE_END) this.openIds[key] = undefined;
    return { ...event, type, messageId };
  }
}
