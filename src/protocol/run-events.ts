import {
  EventType,
  PROTOCOL_VERSION,
  type Interrupt,
  type RunFinishedOutcome,
  type RunStartedEvent,
} from '@ag-ui/core';

export function startedEvent({ threadId, runId }: { threadId: string; runId: string }): RunStartedEvent {
  return { type: EventType.RUN_STARTED, threadId, runId, protocolVersion: PROTOCOL_VERSION };
}

/** The outcome of a run that was not cut short, with what its branch waits for. */
export function waitingOutcome(interrupts: Interrupt[], pendingToolCallIds: string[]): RunFinishedOutcome {
  return interrupts.length
    ? { type: 'interrupt', interrupts }
    : { type: 'success', ...(pendingToolCallIds.length > 0 && { pendingToolCallIds }) };
}
