import { EventType, type AGUIEvent, type StateSnapshotEvent } from '@ag-ui/core';

const unread = new WeakMap<object, string>();

/** The event for a state that is JSON already. A state can be megabytes, so it is parsed only if someone reads it. */
export function stateSnapshot(json: string): StateSnapshotEvent {
  let value: unknown;
  const event: StateSnapshotEvent = {
    type: EventType.STATE_SNAPSHOT,
    get snapshot(): unknown {
      if (unread.delete(event)) value = JSON.parse(json);
      return value;
    },
    set snapshot(replacement: unknown) {
      unread.delete(event);
      value = replacement;
    },
  };
  unread.set(event, json);
  return event;
}

/** The state's JSON, if the event is from `stateSnapshot` and nobody can have changed it. */
export function unreadState(event: Partial<AGUIEvent>): string | undefined {
  const isIntact = event.type === EventType.STATE_SNAPSHOT && Object.keys(event).join() === 'type,snapshot';
  return isIntact ? unread.get(event) : undefined;
}

export function stateSnapshotJson(stateJson: string): string {
  return `{"type":"${EventType.STATE_SNAPSHOT}","snapshot":${stateJson}}`;
}
