import { BaseMessage, coerceMessageLikeToMessage, type BaseMessageLike } from '@langchain/core/messages';
import { isCommand } from '@langchain/langgraph';

/** The messages in a state, or in what a node returned: an update, a `Command`, or a list of them. */
export function messagesIn(value: unknown): BaseMessage[] {
  if (typeof value !== 'object' || value === null) return [];
  if (BaseMessage.isInstance(value)) return [value];
  if (isCommand(value)) return messagesIn(value.update);
  if (Array.isArray(value)) return value.flatMap(messagesIn);
  // Callbacks get a list or a bare value under `output`.
  const { messages, output } = value as { messages?: unknown; output?: unknown };
  return messages ? [messages].flat().flatMap(asMessage) : messagesIn(output);
}

function asMessage(value: unknown): BaseMessage[] {
  try {
    return [coerceMessageLikeToMessage(value as BaseMessageLike)];
  } catch {
    // A graph may keep anything under `messages`.
    return [];
  }
}
