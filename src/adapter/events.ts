import { EventType, type Interrupt, type RunFinishedEvent } from '@ag-ui/core';
import type { AguiRun } from '../interfaces/run.js';

/** Ends a run: with the framework's own interrupts if it has any, or else with its `result`. Call `keep` first. */
export function finishedEvent(
  { threadId, runId }: AguiRun,
  interrupts: Interrupt[],
  result?: unknown,
): RunFinishedEvent {
  const event = { type: EventType.RUN_FINISHED, threadId, runId } as const;
  return interrupts.length > 0 ? { ...event, outcome: { type: 'interrupt', interrupts } } : { ...event, result };
}
