import type { AGUIEvent, Message } from '@ag-ui/core';
import { messageEvents, toolCallsOf } from '../../protocol/transcript.js';

/** The events of the calls and results among the messages, without what was said. */
export function callsAndResults(message: Message): AGUIEvent[] {
  if (message.role === 'assistant') return messageEvents({ ...message, content: undefined });
  return message.role === 'tool' ? messageEvents(message) : [];
}

/** Of the events of calls and results, those that the client's transcript lacks. */
export function lacking(transcript: Message[], events: AGUIEvent[]): AGUIEvent[] {
  if (!events.length) return events;
  const calls = new Set(transcript.flatMap((message) => toolCallsOf(message).map(({ id }) => id)));
  const results = new Set(transcript.flatMap((message) => (message.role === 'tool' ? message.toolCallId : [])));
  return events.filter(
    (event) => !('content' in event ? results : calls).has((event as { toolCallId: string }).toolCallId),
  );
}
