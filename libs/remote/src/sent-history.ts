import type { AGUIEvent, Message } from '@ag-ui/core';

type Fields = { type: string; messageId?: string; toolCallId?: string; subagentRunId?: string };

/** Recognises the events with which a remote streams again what we sent it as history. */
export class SentHistory {
  private readonly ids = new Set<string | undefined>();

  constructor(messages: Message[]) {
    for (const message of messages) {
      this.ids.add(message.id);
      if (message.role === 'assistant') for (const { id } of message.toolCalls ?? []) this.ids.add(id);
    }
  }

  has(event: AGUIEvent): boolean {
    return this.ids.has(idOf(event));
  }

  /** Takes the rest of a run that repeats history. Its activities and subagents are stored too, though never sent. */
  withoutRepeats(events: AGUIEvent[]): AGUIEvent[] {
    let chunkId: string | undefined;
    return events.filter((event) => {
      const { type, subagentRunId } = event as Fields;
      if (subagentRunId || type.startsWith('ACTIVITY_')) return false;
      // A chunk without an id continues the one before it.
      return !this.ids.has(type.endsWith('_CHUNK') ? (chunkId = idOf(event) ?? chunkId) : idOf(event));
    });
  }
}

/** A result has both ids, and its own counts: a new result may answer an old call. */
function idOf(event: AGUIEvent): string | undefined {
  const { messageId, toolCallId } = event as Fields;
  return messageId ?? toolCallId;
}
