import { randomUUID } from 'node:crypto';
import type { ToolMessage } from '@ag-ui/core';
import { isModuleCall, notRunText } from '../../approvals/decisions.js';
import type { ThreadTree } from '../../history/thread-tree.js';
import type { InheritedCall } from '../../protocol/call-rules.js';
import { statusMetadata } from '../../protocol/call-status.js';
import { MISSING_RESULTS, type PlacedCall } from '../../protocol/transcript.js';
import type { StoredInterrupt } from '../../sessions/stored-interrupt.js';
import type { InterruptPlan } from './open-interrupts.js';

/** A branch's calls that have no result, by id. */
type OpenCalls = Map<string, PlacedCall>;
/** The results in the client's transcript, by call. */
type SentResults = Map<string, ToolMessage>;

export interface FrontendCalls {
  /** Results that the client sent. */
  clientResults: ToolMessage[];
  /** The calls that still wait for theirs. */
  pendingToolCallIds: string[];
}

export interface OtherCalls {
  /** Results that the server gives to calls which can get no other. */
  syntheticResults: ToolMessage[];
  /** The calls that stay open, which this run may answer. */
  inheritedCalls: InheritedCall[];
}

/** A new user message (`movesOn`) means that nothing more is coming from the frontend. */
export function planFrontendCalls(
  tree: ThreadTree,
  open: OpenCalls,
  sent: SentResults,
  movesOn: boolean,
): FrontendCalls {
  const calls: FrontendCalls = { clientResults: [], pendingToolCallIds: [] };
  for (const [toolCallId, placed] of open) {
    if (!tree.awaits(toolCallId)) continue;
    const result = sent.get(toolCallId);
    if (result) {
      const { id, content, error } = result;
      const isTaken = id === '' || tree.has(id) || calls.clientResults.some((other) => other.id === id);
      const fields = { id: isTaken ? randomUUID() : id, ...(error !== undefined && { error }) };
      calls.clientResults.push({ ...resultFor(placed, content), ...fields });
    } else if (!movesOn) calls.pendingToolCallIds.push(toolCallId);
  }
  return calls;
}

/** Every open call that the client did not answer either stays open or gets a result from the server. */
export function planOtherCalls(
  tree: ThreadTree,
  open: OpenCalls,
  sent: SentResults,
  run: { agent: string; movesOn: boolean; waits: boolean; frontend: FrontendCalls; interrupts: InterruptPlan },
): OtherCalls {
  const calls: OtherCalls = { syntheticResults: [], inheritedCalls: [] };
  if (!open.size) return calls;
  const { waits, frontend, interrupts } = run;
  // Only the agent that paused can continue. When another one resumes, the calls are closed.
  const holding = [...interrupts.held, ...interrupts.resumed.filter(({ agent }) => agent === run.agent)];
  const isHeld = (id: string): boolean => frontend.pendingToolCallIds.includes(id) || holding.some(holds(id));
  const isAnswered = (id: string): boolean => frontend.clientResults.some(({ toolCallId }) => toolCallId === id);
  // A pause also holds calls that no interrupt names, such as the call to the subagent in which it happened.
  const agentContinues =
    holding.some((entry) => !isModuleCall(entry)) ||
    ((waits || !run.movesOn) &&
      [...open].some(([id, { message }]) => message.subagentRunId !== undefined && (isHeld(id) || isAnswered(id))));

  for (const [id, placed] of open) {
    if (isAnswered(id)) continue;
    const staysOpen = isHeld(id) || (agentContinues && !tree.isFrontendCall(id) && !tree.interruptFor(id));
    if (staysOpen) calls.inheritedCalls.push(inherited(tree, placed, sent));
    else calls.syntheticResults.push(syntheticResult(tree, placed, interrupts.resumed.some(holds(id))));
  }
  return calls;
}

function holds(toolCallId: string): (entry: StoredInterrupt) => boolean {
  return ({ interrupt }) => interrupt.toolCallId === toolCallId;
}

function inherited(tree: ThreadTree, { call, message }: PlacedCall, sent: SentResults): InheritedCall {
  const { id } = call;
  const sourceId = tree.call(id)?.run.output?.aliases?.[id] ?? id;
  return { id, sourceId, name: call.function.name, owner: message.subagentRunId, resultId: sent.get(id)?.id };
}

/** The first decision stands on every branch, and so does what came of it. */
function syntheticResult(tree: ThreadTree, placed: PlacedCall, isClosedNow: boolean): ToolMessage {
  const { id } = placed.call;
  const missing = (status: keyof typeof MISSING_RESULTS, text: string = MISSING_RESULTS[status]): ToolMessage => ({
    ...resultFor(placed, text),
    ...statusMetadata(status),
  });
  if (isClosedNow) return missing('not_run');
  const entry = tree.interruptFor(id);
  const first = entry || tree.isFrontendCall(id) ? tree.result(id)?.message : undefined;
  if (first) return first;
  if (tree.isFrontendCall(id)) return missing('not_run');
  // Without the reason for a denial, because this result passes through no interceptor.
  const refused = entry && notRunText({ ...entry, answer: undefined });
  return refused ? missing('not_run', refused) : missing('unknown');
}

function resultFor({ call, message: { subagentRunId } }: PlacedCall, content: ToolMessage['content']): ToolMessage {
  return { id: randomUUID(), role: 'tool', toolCallId: call.id, content, ...(subagentRunId && { subagentRunId }) };
}
