import { EventType, type AGUIEvent } from '@ag-ui/core';

/** Tells the first delta of a message or call, which a user is waiting for, from those that follow it. */
export class Deltas {
  private lastId?: string;
  private earlierIds?: Set<string>;

  /** Takes a stream's events in order. Undefined for one that is no delta. */
  placeOf(event: AGUIEvent): 'first' | 'later' | undefined {
    const id = streamedId(event);
    if (id === undefined) return undefined;
    if (id === this.lastId) return 'later';
    if (this.lastId !== undefined) (this.earlierIds ??= new Set()).add(this.lastId);
    this.lastId = id;
    return this.earlierIds?.has(id) ? 'later' : 'first';
  }
}

function streamedId(event: AGUIEvent): string | undefined {
  switch (event.type) {
    case EventType.TEXT_MESSAGE_CONTENT:
    case EventType.REASONING_MESSAGE_CONTENT:
      return event.messageId;
    case EventType.TOOL_CALL_ARGS:
      return event.toolCallId;
    default:
      return undefined;
  }
}
