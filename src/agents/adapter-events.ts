import { randomUUID } from 'node:crypto';
import { EventType, type Interrupt, type RunFinishedEvent, type ToolCallResultEvent } from '@ag-ui/core';
import type { AguiRun } from './run.js';

export function resultEvent(toolCallId: string, content: string, subagentRunId?: string): ToolCallResultEvent {
  const event = { type: EventType.TOOL_CALL_RESULT, messageId: randomUUID(), toolCallId, content } as const;
  return subagentRunId ? { ...event, subagentRunId } : event;
}

/** Ends a run: with the framework's own interrupts if it has any, or else with its `result`. Call `keep` first. */
export function finishedEvent(
  { threadId, runId }: AguiRun,
  interrupts: Interrupt[],
  result?: unknown,
): RunFinishedEvent {
  const event = { type: EventType.RUN_FINISHED, threadId, runId } as const;
  return interrupts.length > 0 ? { ...event, outcome: { type: 'interrupt', interrupts } } : { ...event, result };
}
