import { EventType, type AGUIEvent } from '@ag-ui/client';

export interface TimedEvent {
  /** Milliseconds since the request. */
  at: number;
  event: AGUIEvent;
}

/** One line of the inspector: a request, an event, or consecutive fragments of one message or call. */
export type LogRow = { key: number } & ({ request: string; body: unknown } | { events: TimedEvent[] });

const MAX_ROWS = 500;
const FRAGMENTS = [EventType.TEXT_MESSAGE_CONTENT, EventType.REASONING_MESSAGE_CONTENT, EventType.TOOL_CALL_ARGS];

let nextKey = 0;

export function logRequest(rows: LogRow[], request: string, body: unknown): LogRow[] {
  return [...rows.slice(1 - MAX_ROWS), { key: nextKey++, request, body }];
}

export function logEvent(rows: LogRow[], timed: TimedEvent): LogRow[] {
  const last = rows.at(-1);
  return last && 'events' in last && continues(last.events[0].event, timed.event)
    ? rows.with(-1, { key: last.key, events: [...last.events, timed] })
    : [...rows.slice(1 - MAX_ROWS), { key: nextKey++, events: [timed] }];
}

function continues(first: AGUIEvent, next: AGUIEvent): boolean {
  return FRAGMENTS.includes(next.type) && first.type === next.type && targetOf(first) === targetOf(next);
}

function targetOf(event: AGUIEvent): unknown {
  return 'toolCallId' in event ? event.toolCallId : 'messageId' in event && event.messageId;
}

/** The few words that tell this row from others of its type. */
export function summarise(events: TimedEvent[]): string {
  const { event } = events[0];
  if (FRAGMENTS.includes(event.type)) {
    return events
      .slice(0, 40)
      .map((timed) => (timed.event as { delta: string }).delta)
      .join('');
  }
  if (event.type === EventType.RUN_FINISHED) return event.outcome?.type ?? 'success';
  if (event.type === EventType.MESSAGES_SNAPSHOT) return `${event.messages.length} messages`;
  if (event.type === EventType.STATE_DELTA) return event.delta.map(({ op, path }) => `${op} ${path}`).join(', ');
  const fields = event as Record<string, unknown>;
  const telling = ['toolCallName', 'stepName', 'activityType', 'name', 'message', 'content'].map((key) => fields[key]);
  return telling.find((value) => typeof value === 'string') ?? '';
}
