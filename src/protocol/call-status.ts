import { randomUUID } from 'node:crypto';
import { EventType, type ToolCallResultEvent, type ToolMessage } from '@ag-ui/core';
import type { CallStatus } from './views.js';

/** The status of a call that has its result. */
export type ResultStatus = Exclude<CallStatus, 'pending'>;

const UNSUCCESSFUL = ['failed', 'not_run', 'unknown'] as const;

/** The metadata that tells clients and the store how a call ended. A call that is done needs none. */
export function statusMetadata(status: ResultStatus): Pick<ToolMessage, 'metadata'> {
  return status === 'done' ? {} : { metadata: { callStatus: status } };
}

export function resultStatus({ metadata, error }: ToolMessage): ResultStatus {
  return UNSUCCESSFUL.find((status) => status === metadata?.callStatus) ?? (error === undefined ? 'done' : 'failed');
}

export function resultEvent(
  toolCallId: string,
  content: string,
  subagentRunId?: string,
  status: ResultStatus = 'done',
): ToolCallResultEvent {
  return {
    type: EventType.TOOL_CALL_RESULT,
    messageId: randomUUID(),
    toolCallId,
    content,
    ...(subagentRunId && { subagentRunId }),
    ...statusMetadata(status),
  };
}
