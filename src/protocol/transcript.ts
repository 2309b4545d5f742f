import { EventType, type AGUIEvent, type AssistantMessage, type Message, type ToolCall } from '@ag-ui/core';

/** What a model is told of a call that has no result, so that no thread stays broken. */
export const MISSING_RESULTS = {
  not_run: 'Not answered: this call did not run.',
  unknown: 'Outcome unknown: the run ended before this call reported a result. It may have taken effect.',
} as const;

export interface PlacedCall {
  call: ToolCall;
  message: AssistantMessage;
}

export function toolCallsOf(message: Message): ToolCall[] {
  return message.role === 'assistant' ? (message.toolCalls ?? []) : [];
}

/** Part of the exchange itself, as opposed to instructions, reasoning and activities. */
export function isConversation({ role }: Message): boolean {
  return role === 'user' || role === 'assistant' || role === 'tool';
}

/** Moves each result behind the message that made its call, where the AG-UI client puts it. */
export function placeResults(messages: Message[]): Message[] {
  const groups: Message[][] = [[]];
  const groupOfCall = new Map<string, Message[]>();
  for (const message of messages) {
    if (message.role === 'tool') (groupOfCall.get(message.toolCallId) ?? groups.at(-1)!).push(message);
    else if (message.role === 'activity') groups.at(-1)!.push(message);
    else {
      const group = [message];
      groups.push(group);
      for (const { id } of toolCallsOf(message)) groupOfCall.set(id, group);
    }
  }
  const placed: Message[] = [];
  for (const group of groups) for (const message of group) placed.push(message);
  return placed;
}

/** The calls that have no result, by id. */
export function openCalls(messages: Message[]): Map<string, PlacedCall> {
  const open = new Map<string, PlacedCall>();
  for (const message of messages) {
    if (message.role === 'tool') open.delete(message.toolCallId);
    if (message.role === 'assistant') for (const call of message.toolCalls ?? []) open.set(call.id, { call, message });
  }
  return open;
}

export function callEvents({ call, message }: PlacedCall): AGUIEvent[] {
  const shared = { toolCallId: call.id, ...(message.subagentRunId && { subagentRunId: message.subagentRunId }) };
  return [
    { type: EventType.TOOL_CALL_START, ...shared, toolCallName: call.function.name, parentMessageId: message.id },
    { type: EventType.TOOL_CALL_ARGS, ...shared, delta: call.function.arguments },
    { type: EventType.TOOL_CALL_END, ...shared },
  ];
}

/** The events of a call that no model has streamed. `args` is a value or its JSON. */
export function wholeCall(toolCallId: string, toolCallName: string, args: unknown): AGUIEvent[] {
  return [
    { type: EventType.TOOL_CALL_START, toolCallId, toolCallName },
    { type: EventType.TOOL_CALL_ARGS, toolCallId, delta: typeof args === 'string' ? args : JSON.stringify(args) },
    { type: EventType.TOOL_CALL_END, toolCallId },
  ];
}

/** The events that make a client hold this message. What only a user or the app may write gives none. */
export function messageEvents(message: Message): AGUIEvent[] {
  const shared = { messageId: message.id, ...(message.subagentRunId && { subagentRunId: message.subagentRunId }) };
  switch (message.role) {
    case 'assistant': {
      const calls = (message.toolCalls ?? []).flatMap((call) => callEvents({ call, message }));
      if (!message.content) return calls;
      return [
        { type: EventType.TEXT_MESSAGE_START, ...shared, role: 'assistant' },
        { type: EventType.TEXT_MESSAGE_CONTENT, ...shared, delta: message.content },
        { type: EventType.TEXT_MESSAGE_END, ...shared },
        ...calls,
      ];
    }
    case 'reasoning':
      return [
        { type: EventType.REASONING_MESSAGE_START, ...shared, role: 'reasoning' },
        { type: EventType.REASONING_MESSAGE_CONTENT, ...shared, delta: message.content },
        { type: EventType.REASONING_MESSAGE_END, ...shared },
      ];
    case 'tool':
      return [
        {
          type: EventType.TOOL_CALL_RESULT,
          ...shared,
          toolCallId: message.toolCallId,
          content: message.content,
          ...(message.metadata && { metadata: message.metadata }),
        },
      ];
    case 'activity':
      return [
        { type: EventType.ACTIVITY_SNAPSHOT, ...shared, activityType: message.activityType, content: message.content },
      ];
    default:
      return [];
  }
}

/** What the agent itself has said, without its subagents. */
export function assistantTexts(messages: Message[]): string[] {
  return messages.flatMap(
    (each) => (each.role === 'assistant' && each.subagentRunId === undefined && each.content) || [],
  );
}
