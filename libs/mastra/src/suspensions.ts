import { randomUUID } from 'node:crypto';
import type { Interrupt } from '@ag-ui/core';
import type { Lane, ToolCall } from '../../tool-loop/src/index.js';
import type { BuiltTool, ExecuteOptions, SuspendOptions } from './built-tool.js';
import { takeSnapshots, type Snapshot } from './snapshots.js';
import type { MastraAgent } from './types.js';

/** What it takes to call a suspended tool again. */
export interface Suspension {
  payload: unknown;
  runId?: string;
  /** A subagent waits for an approval, not for an answer to a question. */
  approval: boolean;
  snapshots: Snapshot[];
}

/** Runs a tool. If it calls `suspend`, only that call pauses: Mastra would suspend the agent into its own storage. */
export async function executeOrPause(
  agent: MastraAgent,
  lane: Lane,
  tool: BuiltTool,
  call: ToolCall,
  options: ExecuteOptions,
): Promise<unknown> {
  let suspended: (SuspendOptions & { payload: unknown }) | undefined;
  const suspend: ExecuteOptions['suspend'] = async (payload, details) => {
    suspended = { ...details, payload };
  };
  const result = await tool.execute(call.args, { ...options, suspend }).catch((error: Error & { id?: string }) => {
    // Mastra wraps what a tool throws, and the module needs the original to decide what may be shown.
    throw error?.id === 'TOOL_EXECUTION_FAILED' ? (error.cause ?? error) : error;
  });
  if (!suspended) return result;

  const { payload, runId, isAgentSuspend, requireToolApproval, resumeSchema, delegatedToolCallId } = suspended;
  const snapshots = isAgentSuspend && runId ? await takeSnapshots(agent, runId) : [];
  const approval = Boolean(requireToolApproval);
  const interrupt: Interrupt = {
    id: randomUUID(),
    toolCallId: delegatedToolCallId ?? call.toolCallId,
    subagentRunId: snapshots.at(-1)?.runId,
    ...(approval ? { reason: 'tool_call' } : question(payload, resumeSchema)),
  };
  return lane.pause(call, [interrupt], { payload, runId, approval, snapshots } satisfies Suspension);
}

function question(suspendPayload: unknown, resumeSchema?: string): Omit<Interrupt, 'id'> {
  const message = (suspendPayload as { message?: unknown } | undefined)?.message;
  return {
    reason: 'input_required',
    message: typeof message === 'string' ? message : undefined,
    responseSchema: resumeSchema ? JSON.parse(resumeSchema) : undefined,
    metadata: { suspendPayload },
  };
}
