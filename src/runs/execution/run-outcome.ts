import { EventType } from '@ag-ui/core';
import { approvalOutcomes } from '../../approvals/records.js';
import { storedState } from '../../history/states.js';
import { sizeOf } from '../../memory/memory-budget.js';
import type { SafeError } from '../../protocol/errors.js';
import type { ClosingEvent } from '../../protocol/stream-rules.js';
import type { RunEnding } from '../../protocol/views.js';
import { nonEmpty, ranToEnd, type RunInput, type StoredRun } from '../../sessions/stored.js';
import type { RaisedInterrupt, StoredInterrupt } from '../../sessions/stored-interrupt.js';
import type { ActiveRun } from '../active/active-run.js';
import type { Ending } from '../active/excerpt.js';
import type { AbortCause } from '../command/run-control.js';
import type { AgentRunner } from './agent-runner.js';
import { approvalRequests, withStreamedArgs } from './approval-requests.js';
import type { PlannedRun } from './planned-run.js';
import type { Recording } from './run-recorder.js';

/** How a run ended here: with an ending in the store, without its lease and so with none, or by moving to another replica. */
export type RunOutcome = { committed: Ending } | { lost: SafeError } | { moved: true };

/** What the closing event says. `cause` is that of the run's abort, if there was one. */
function statusOf(event: ClosingEvent, cause: AbortCause | undefined): Pick<RunEnding, 'status' | 'cancelReason'> {
  if (event.type === EventType.RUN_ERROR) return { status: 'failed' };
  if (event.outcome?.type === 'interrupt') return { status: 'interrupted' };
  if (event.outcome?.type !== 'cancelled') return { status: 'completed' };
  return { status: 'cancelled', cancelReason: typeof cause === 'string' && cause !== 'deleted' ? cause : 'stop' };
}

/** What to commit for a run whose stream has closed. */
export function endingOf(planned: PlannedRun, run: ActiveRun, agent: AgentRunner, recording: Recording): Ending {
  const { closing: event, messages, aliases, revisedInput, stateJson } = recording;
  const { status, cancelReason } = statusOf(event, run.control.cause);
  const input = planned.input.toStored();
  const isComplete = ranToEnd(status);
  const native = isComplete && !recording.repaired ? nativeItems(agent, run) : undefined;
  const stateChanged = stateJson !== planned.input.stateJson;
  const state = stateChanged ? storedState(stateJson) : undefined;
  const output = {
    messages,
    progress: recording.progress,
    aliases,
    revisedInput,
    ...agent.history.toStore(isComplete),
    maskedResults: agent.history.maskedResults(messages),
    pendingToolCallIds: isComplete ? nonEmpty(recording.pendingToolCallIds) : input.pendingToolCallIds,
    stateDigest: stateChanged ? state?.digest : input.stateDigest,
    framework: native && planned.scope.agent.adapter?.framework,
    refusedAccount: (event.type === EventType.RUN_ERROR && event.metadata?.reason === 'account') || undefined,
    result: event.type === EventType.RUN_FINISHED ? event.result : undefined,
  };
  const closing = { event, lastEvent: run.writer.journal.lastEvent + 1 };
  const raised = raisedIn(event, agent.interrupts.raised).map((entry) => withStreamedArgs(agent, entry));
  const approvals =
    raised.length || input.approvedCalls
      ? {
          raised: approvalRequests(planned, messages, raised),
          outcomes: approvalOutcomes(input, messages, raised),
        }
      : undefined;
  return { status, cancelReason, output, native, state, closing, raised, approvals };
}

/** The run and its new interrupts as a read of the store would give them, for this replica's cache. */
export function asStored(
  { command, plan }: PlannedRun,
  { seq, uid, token }: ActiveRun['lease'],
  input: RunInput,
  { status, output, native, raised, closing: { event } }: Ending,
): { run: StoredRun; interrupts: StoredInterrupt[] } {
  const size = sizeOf(input) + sizeOf(output) + (native?.length ?? 0);
  const pending = raised.map((entry, ordinal): StoredInterrupt => ({ ...entry, seq, ordinal, status: 'pending' }));
  const { agent } = command;
  const error =
    event.type === EventType.RUN_ERROR ? { code: event.code ?? 'agent_error', message: event.message } : undefined;
  return {
    run: {
      seq,
      uid,
      token,
      runId: command.input.runId,
      agent,
      parent: plan.parent,
      status,
      error,
      input,
      output,
      native,
      size,
    },
    interrupts: [...plan.interrupts.changed, ...pending],
  };
}

/** An interrupt is stored as the client got it, after the interceptors, with the arguments as the model gave them. */
function raisedIn(event: ClosingEvent, raised: RaisedInterrupt[]): RaisedInterrupt[] {
  const shown =
    event.type === EventType.RUN_FINISHED && event.outcome?.type === 'interrupt' ? event.outcome.interrupts : [];
  return raised.flatMap((entry) => {
    const interrupt = shown.find(({ id }) => id === entry.interrupt.id);
    return interrupt ? { ...entry, interrupt } : [];
  });
}

function nativeItems(agent: AgentRunner, run: ActiveRun): string | undefined {
  try {
    return agent.native;
  } catch (error) {
    run.log.error('The native items are not JSON, so the messages stand in for them', error);
    return undefined;
  }
}
