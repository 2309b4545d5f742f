import {
  EventType,
  PROTOCOL_VERSION,
  type Interrupt,
  type RunErrorEvent,
  type RunFinishedEvent,
  type RunFinishedOutcome,
  type RunStartedEvent,
} from '@ag-ui/core';
import type { SafeError } from './errors.js';

export interface RunIds {
  threadId: string;
  runId: string;
}

export function startedEvent({ threadId, runId }: RunIds): RunStartedEvent {
  return { type: EventType.RUN_STARTED, threadId, runId, protocolVersion: PROTOCOL_VERSION };
}

/** The outcome of a run that was not cut short, with what its branch waits for. */
export function waitingOutcome(interrupts: Interrupt[], pendingToolCallIds: string[]): RunFinishedOutcome {
  return interrupts.length
    ? { type: 'interrupt', interrupts }
    : { type: 'success', ...(pendingToolCallIds.length > 0 && { pendingToolCallIds }) };
}

export function errorEvent(error: SafeError): RunErrorEvent {
  return { type: EventType.RUN_ERROR, ...error };
}

export function cancelledEvent({ threadId, runId }: RunIds, cancelReason: string | undefined): RunFinishedEvent {
  const metadata = cancelReason === undefined ? undefined : { metadata: { cancelReason } };
  return { type: EventType.RUN_FINISHED, threadId, runId, outcome: { type: 'cancelled' }, ...metadata };
}
