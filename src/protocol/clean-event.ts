import { EventType, type AGUIEvent, type TokenUsage } from '@ag-ui/core';
import { EventSchema, TokenUsageSchema } from '@ag-ui/core/schemas';
import { formatPath, isRecord } from './json.js';
import { boundedCopy } from './json-limits.js';
import type { Checked } from './json-schema.js';
import { prunerFor } from './prune.js';
import { unreadState } from './state-snapshot.js';

const prune = prunerFor(EventSchema);

/** A valid copy of the event that holds only JSON and only fields of the protocol. */
export function cleanEvent(event: unknown, keepRaw: boolean): Checked<AGUIEvent> {
  if (!isRecord(event)) return { problem: 'not an object' };
  if (isPlainDelta(event) || unreadState(event)) return { value: event as AGUIEvent };
  if (isPlainBoundary(event)) return { value: { ...event } as AGUIEvent };

  const pruned = prune(keepRaw || event.rawEvent === undefined ? event : { ...event, rawEvent: undefined });
  if (!isRecord(pruned)) return { problem: 'unknown type' };
  if (typeof pruned.timestamp === 'number') pruned.timestamp = Math.trunc(pruned.timestamp);
  if (pruned.type === EventType.REASONING_MESSAGE_START) pruned.role = 'reasoning';
  if (pruned.type === EventType.CUSTOM) pruned.value ??= null;
  if (pruned.type === EventType.TOOL_CALL_RESULT && isRecord(event.content)) {
    pruned.content = JSON.stringify(event.content);
  }

  const isFlat = Object.values(pruned).every((value) => typeof value === 'string');
  const copy = isFlat ? pruned : boundedCopy(pruned);
  if (copy === undefined) return { problem: 'nested too deeply' };
  const issue = EventSchema.safeParse(copy).error?.issues[0];
  return issue ? { problem: `${formatPath(issue.path)}: ${issue.message}` } : { value: copy as AGUIEvent };
}

/** Without the counts that a provider left out or garbled, which would make the closing event invalid. */
export function cleanUsage(usage: TokenUsage): TokenUsage {
  const isValid = ([key, value]: [string, unknown]): boolean => TokenUsageSchema.safeParse({ [key]: value }).success;
  return Object.fromEntries(Object.entries(usage).filter(isValid));
}

/** Nearly every event is one of these, so they skip the general path. */
export function isPlainDelta(event: Record<string, unknown>): boolean {
  const { type } = event;
  const isMessage = type === EventType.TEXT_MESSAGE_CONTENT || type === EventType.REASONING_MESSAGE_CONTENT;
  const id = isMessage ? event.messageId : type === EventType.TOOL_CALL_ARGS ? event.toolCallId : undefined;
  return typeof id === 'string' && typeof event.delta === 'string' && fieldCount(event) === 3;
}

/** Every run has these, mostly with nothing but their ids. */
function isPlainBoundary(event: Record<string, unknown>): boolean {
  switch (event.type) {
    case EventType.TEXT_MESSAGE_START:
      return typeof event.messageId === 'string' && fieldCount(event) === (event.role === 'assistant' ? 3 : 2);
    case EventType.TEXT_MESSAGE_END:
      return typeof event.messageId === 'string' && fieldCount(event) === 2;
    case EventType.RUN_FINISHED: {
      const { threadId, runId, outcome } = event;
      const isSuccess = isRecord(outcome) && outcome.type === 'success' && fieldCount(outcome) === 1;
      return typeof threadId === 'string' && typeof runId === 'string' && fieldCount(event) === (isSuccess ? 4 : 3);
    }
    default:
      return false;
  }
}

function fieldCount(value: object): number {
  let count = 0;
  for (const _ in value) count++;
  return count;
}
