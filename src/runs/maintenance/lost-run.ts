import type { AGUIEvent, TokenUsage } from '@ag-ui/core';
import { approvalOutcomes } from '../../approvals/records.js';
import { abandonedEvent, gapBefore } from '../../protocol/attempts.js';
import type { SafeError } from '../../protocol/errors.js';
import { cancelledEvent, errorEvent, startedEvent } from '../../protocol/run-events.js';
import type { AbandonedRun, EndedRun } from '../../sessions/run.store.js';
import { nonEmpty } from '../../sessions/stored.js';

/** After the events that end what was open, a new attempt sends the state and then the messages. */
const SNAPSHOTS = 2;

/** The run with no output. `added` are the events that lead from its journal to what is stored, if any can. */
export function lostRun(run: AbandonedRun, usage: TokenUsage[], failure: SafeError, added?: AGUIEvent[]): EndedRun {
  const { pendingToolCallIds, stateDigest } = run.input;
  const { gap, first } = afterJournal(run, added !== undefined);
  const events = [...first, ...(added ?? [])].map((event) => JSON.stringify(event));
  const lastEvent = run.lastEvent + gap + events.length;
  const cancelReason = run.stopReason === 'deleted' ? 'stop' : run.stopReason;
  const event = cancelReason ? cancelledEvent(run, cancelReason) : errorEvent(failure);
  return {
    lease: run.lease,
    status: cancelReason ? 'cancelled' : 'failed',
    cancelReason,
    output: { messages: [], pendingToolCallIds, stateDigest },
    chunk: events.length ? { lastEvent, events } : undefined,
    closing: { event: { ...event, usage: nonEmpty(usage) }, lastEvent: lastEvent + 1 },
    raised: [],
    approvals: { raised: [], outcomes: approvalOutcomes(run.input, []) },
  };
}

/** How the ending begins. A durable run's skips ids as a new attempt does, since a reader may be ahead of the journal. */
function afterJournal(run: AbandonedRun, keepsOutput: boolean): { gap: number; first: AGUIEvent[] } {
  const { attempts, lastEvent, checkpoint } = run;
  if (attempts === undefined) return { gap: 0, first: lastEvent ? [] : [startedEvent(run)] };
  // An attempt can take events back and die before it has told anyone. Then no reader has the right screen.
  const hasToldAll = (checkpoint?.dropped ?? []).every(([, until]) => until + SNAPSHOTS <= lastEvent);
  return {
    gap: gapBefore(attempts + 1, lastEvent),
    first: [abandonedEvent(keepsOutput && hasToldAll ? lastEvent : 0)],
  };
}
