import { approvalGrant, isModuleCall, notRunText } from '../../approvals/decisions.js';
import { argsAfterEdit, editOf } from '../../approvals/edits.js';
import { answersOf } from '../../approvals/interrupt-collector.js';
import { NOT_RUN, type CallResult, type ToolRunner } from '../../tools/tool-runner.js';
import type { AgentInvocation } from './agent-invocation.js';
import type { DurableAgent } from './durable-agent.js';
import type { ResumedCall } from './planned-run.js';

interface Runners {
  tools: ToolRunner;
  durable?: DurableAgent;
}

/** Notes the result that each decided call gets if the run is aborted before it has reached that call. */
export function expectResults(resumed: ResumedCall[], { tools, durable }: Runners): void {
  for (const { entry, call } of resumed) {
    const refusal = notRunText(entry);
    if (refusal !== undefined) tools.unreported.set(call.sourceId, { status: 'not_run', content: refusal });
    else if (isModuleCall(entry))
      tools.unreported.set(call.sourceId, durable?.ledger.earlierResult(call.sourceId) ?? NOT_RUN);
  }
}

/** Acts on the decision about a call. Returns its result, or nothing if the call has paused again. */
export async function resumeCall(
  { entry, call }: ResumedCall,
  { tools, durable }: Runners,
  invocation: AgentInvocation,
): Promise<CallResult | undefined> {
  const { continuation } = entry;
  const toolCallId = call.sourceId;
  if (notRunText(entry) !== undefined || !('toolName' in continuation)) return tools.unreported.get(toolCallId);
  // From here on, an abort can no longer say that the call did not run.
  tools.unreported.delete(toolCallId);
  const { toolName } = continuation;
  const edit = editOf(entry);
  const args = edit ? argsAfterEdit(entry, edit) : continuation.args;
  if (continuation.kind === 'framework-tool') {
    const run = (): Promise<CallResult> =>
      invocation.runApproved({ toolCallId, toolName, args, data: continuation.data });
    return durable ? durable.once({ toolCallId, toolName, args }, run) : run();
  }
  const grant = continuation.asked ? { answers: answersOf(entry) } : approvalGrant(entry);
  const outcome = await tools.execute(toolName, args, toolCallId, grant);
  return outcome.status === 'deferred' ? undefined : outcome;
}
