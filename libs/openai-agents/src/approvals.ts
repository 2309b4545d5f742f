import type { Interrupt, ResumeEntry } from '@ag-ui/core';
import type { RunToolApprovalItem } from '@openai/agents';
import {
  adapterError,
  approvalDecision,
  approvalInterrupt,
  BROKEN_ARGUMENTS,
  parseArguments,
  type AdapterContext,
} from '../../adapter/src/index.js';
import type { Decision } from './single-call.js';
import type { AnyAgent, FunctionCall } from './types.js';

/** What `runApproved` needs to find the tool again. */
export interface ToolAddress {
  agent: string;
  namespace?: string;
}

export function callOf({ rawItem, name }: RunToolApprovalItem): FunctionCall {
  if (rawItem.type === 'function_call') return rawItem;
  throw adapterError(
    'unsupported_approval',
    `Only function tools can wait for a person. Give ${name} an onApproval callback.`,
  );
}

/** The SDK asks for approval of arguments that it cannot parse. There is nothing to approve in those. */
export const isBroken = (approval: RunToolApprovalItem): boolean => !parseArguments(callOf(approval).arguments);

/** For a call of the agent that has the conversation. The module runs it on resume. */
export function approvalRequest(call: FunctionCall, agent: AnyAgent): Parameters<AdapterContext['requestApproval']>[0] {
  const { callId, name, namespace, arguments: json } = call;
  const tool = agent.tools.find((each) => each.name === name);
  return {
    toolCallId: callId,
    toolName: name,
    args: parseArguments(json),
    parameters: tool?.type === 'function' ? tool.parameters : undefined,
    data: { agent: agent.name, namespace } satisfies ToolAddress,
  };
}

/** For a call inside a subagent, which only the SDK can continue, with the arguments in its saved state. */
export function nestedInterrupt(approval: RunToolApprovalItem): Interrupt {
  const { callId, name } = callOf(approval);
  return approvalInterrupt({ id: interruptId(callId), toolCallId: callId, message: `Allow ${name}?` });
}

/** Each answer is used once, so it cannot approve a later call that reuses the id. */
export function nestedDecisions(resume: ResumeEntry[]): (approval: RunToolApprovalItem) => Decision {
  const answers = new Map(resume.map((entry) => [entry.interruptId, entry]));
  return (approval) => {
    if (isBroken(approval)) return { approved: false, message: BROKEN_ARGUMENTS };
    const id = interruptId(callOf(approval).callId);
    const entry = answers.get(id);
    if (!entry) return undefined;
    answers.delete(id);
    return approvalDecision(entry);
  };
}

const interruptId = (callId: string): string => `approval-${callId}`;
