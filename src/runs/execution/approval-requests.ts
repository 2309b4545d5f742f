import { isDeepStrictEqual } from 'node:util';
import type { Message } from '@ag-ui/core';
import { approversOf, isApproval } from '../../approvals/decisions.js';
import { editOf, intendedArgs } from '../../approvals/edits.js';
import { withMasks } from '../../approvals/hidden-values.js';
import { recordId } from '../../approvals/records.js';
import { offersEdit } from '../../protocol/approval.js';
import { isStorableId } from '../../protocol/input.js';
import { parseArguments } from '../../protocol/json.js';
import { toolCallsOf } from '../../protocol/transcript.js';
import type { NewApproval } from '../../sessions/approval.store.js';
import type { RaisedInterrupt } from '../../sessions/stored-interrupt.js';
import type { AgentRunner } from './agent-runner.js';
import type { PlannedRun } from './planned-run.js';

/** The records of the approvals among the interrupts that a run ends with. `messages` are the run's own. */
export function approvalRequests(planned: PlannedRun, messages: Message[], raised: RaisedInterrupt[]): NewApproval[] {
  const { threadPk, seq } = planned.lease;
  const { threadId, runId } = planned.command.input;
  return raised.flatMap((entry, ordinal) => {
    if (!isApproval(entry)) return [];
    const { continuation, interrupt } = entry;
    const { toolCallId, message } = interrupt;
    const expiresAtMs = Date.parse(interrupt.expiresAt ?? '');
    const editable = continuation.kind === 'tool' ? continuation.editable !== false : offersEdit(interrupt);
    const { tool, args } = callOf(planned, messages, entry);
    return {
      id: recordId(threadPk, { ...entry, seq, ordinal }),
      agent: entry.agent,
      // A framework's tool can have any name.
      tool: tool !== undefined && isStorableId(tool) ? tool : undefined,
      approvers: approversOf(entry),
      expiresAtMs: Number.isNaN(expiresAtMs) ? undefined : Math.max(0, expiresAtMs),
      request: { threadId, runId, toolCallId, message, editable, args },
    };
  });
}

/** The interrupt with what it takes to give an edit the values that the interceptors have hidden. */
export function withStreamedArgs(agent: AgentRunner, entry: RaisedInterrupt): RaisedInterrupt {
  const { continuation, interrupt } = entry;
  if (!isApproval(entry)) return entry;
  const { toolCallId } = agent.interrupts.raised.find((each) => each.interrupt.id === interrupt.id)!.interrupt;
  const streamed = toolCallId === undefined ? undefined : agent.streamedArguments(toolCallId);
  const streamedArgs = parseArguments(streamed) ?? streamed;
  const isKnown =
    streamed === undefined || ('args' in continuation && isDeepStrictEqual(streamedArgs, continuation.args));
  return isKnown ? entry : { ...entry, continuation: { ...continuation, streamedArgs } };
}

/**
 * An approver must see what will run, less what the interceptors hide. The thread shows what they hide, unless the
 * framework has passed the tool other arguments than it streamed.
 */
function callOf(
  { interceptors, plan }: PlannedRun,
  messages: Message[],
  { continuation, interrupt }: RaisedInterrupt,
): { tool?: string; args: unknown } {
  const call = messages.flatMap(toolCallsOf).find(({ id }) => id === interrupt.toolCallId)?.function;
  const shown = call && (parseArguments(call.arguments) ?? call.arguments);
  if (!('toolName' in continuation)) return { tool: call?.name, args: shown };
  const tool = continuation.toolName;
  const args = (continuation.kind === 'tool' ? continuation.validatedArgs : undefined) ?? continuation.args;
  // An edit that needs a new approval hides what was hidden from its editor.
  const edited = plan.interrupts.resumed.find((each) => each.interrupt.toolCallId === interrupt.toolCallId);
  const edit = edited && editOf(edited);
  if (edit) return { tool, args: withMasks(args, edit.editedArgs, intendedArgs(edited, edit)) };
  const mayHide = call && interceptors.length && continuation.streamedArgs === undefined;
  return { tool, args: mayHide ? withMasks(args, shown, continuation.args) : args };
}
