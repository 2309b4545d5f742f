import { isDeepStrictEqual } from 'node:util';
import type { Message } from '@ag-ui/core';
import { approversOf, isApproval } from '../../approvals/decisions.js';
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
export function approvalRequests(
  planned: PlannedRun,
  agent: AgentRunner,
  messages: Message[],
  raised: RaisedInterrupt[],
): NewApproval[] {
  const { threadPk, seq } = planned.lease;
  const { threadId, runId } = planned.command.input;
  return raised.flatMap((entry, ordinal) => {
    if (!isApproval(entry)) return [];
    const { continuation, interrupt } = entry;
    const { toolCallId, message } = interrupt;
    const expiresAtMs = Date.parse(interrupt.expiresAt ?? '');
    const editable = continuation.kind === 'tool' ? continuation.editable !== false : offersEdit(interrupt);
    const { tool, args } = callOf(planned, agent, messages, entry);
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

/**
 * An approver must see what will run, less what the interceptors hide. So the call is taken from the thread only if
 * interceptors may have changed it, and if the framework has not passed the tool other arguments than it streamed.
 */
function callOf(
  { interceptors }: PlannedRun,
  agent: AgentRunner,
  messages: Message[],
  entry: RaisedInterrupt,
): { tool?: string; args: unknown } {
  const { continuation, interrupt } = entry;
  const call = messages.flatMap(toolCallsOf).find(({ id }) => id === interrupt.toolCallId)?.function;
  const shown = call && (parseArguments(call.arguments) ?? call.arguments);
  if (!('toolName' in continuation)) return { tool: call?.name, args: shown };
  const asRaised = agent.interrupts.raised.find((each) => each.interrupt.id === interrupt.id)!;
  const streamed = agent.streamedArguments(asRaised.interrupt.toolCallId!);
  const isSame = streamed === undefined || isDeepStrictEqual(parseArguments(streamed), continuation.args);
  return { tool: continuation.toolName, args: call && interceptors.length && isSame ? shown : continuation.args };
}
