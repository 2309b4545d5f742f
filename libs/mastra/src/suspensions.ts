import { approvalInterrupt, questionInterrupt, type FrameworkCall, type ToolLoop } from '../../adapter/src/index.js';
import { takeSnapshots, type BuiltTool, type ExecuteOptions, type Snapshot, type SuspendOptions } from './internals.js';
import { runTool } from './run-tool.js';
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
  loop: ToolLoop<Suspension>,
  tool: BuiltTool,
  call: FrameworkCall,
  options: ExecuteOptions,
): Promise<unknown> {
  let suspended: (SuspendOptions & { payload: unknown }) | undefined;
  const suspend: ExecuteOptions['suspend'] = async (payload, details) => {
    suspended = { ...details, payload };
  };
  const result = await runTool(tool, call, { ...options, suspend });
  if (!suspended) return result;

  const { payload, runId, isAgentSuspend, requireToolApproval, resumeSchema, delegatedToolCallId } = suspended;
  const snapshots = isAgentSuspend && runId ? await takeSnapshots(agent, runId) : [];
  const approval = Boolean(requireToolApproval);
  const origin = { toolCallId: delegatedToolCallId ?? call.toolCallId, subagentRunId: snapshots.at(-1)?.runId };
  const responseSchema = resumeSchema ? JSON.parse(resumeSchema) : undefined;
  // Mastra resumes a subagent's call with the arguments in its snapshot, so this approval takes no edit.
  const interrupt = approval
    ? approvalInterrupt(origin)
    : questionInterrupt(payload, { ...origin, responseSchema, metadata: { suspendPayload: payload } });
  return loop.pause(call, [interrupt], { payload, runId, approval, snapshots });
}
