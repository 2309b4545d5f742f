import { randomUUID } from 'node:crypto';
import type { Interrupt, ResumeEntry, ToolMessage } from '@ag-ui/core';
import type { InheritedCall } from '../../protocol/call-rules.js';
import { refusal } from '../../protocol/errors.js';
import { MISSING_RESULTS, type PlacedCall } from '../../protocol/transcript.js';
import { latestOf, messagesOf, type Answer, type StoredInterrupt, type StoredRun } from '../../sessions/stored.js';
import { isApproved, refusedText } from '../../tools/tool-result.js';
import type { KnownInterrupt } from './run-index.js';
import type { Segment, ThreadTree } from './thread-tree.js';

export interface SettlementInput {
  tree: ThreadTree;
  agent: string;
  tip: Segment | undefined;
  /** The tip's run, unless that only changed the state. */
  lastRun: StoredRun | undefined;
  open: Map<string, PlacedCall>;
  resume: ResumeEntry[];
  results: Map<string, ToolMessage>;
  /** The request has a new user message, so nothing more is coming from the frontend. */
  movesOn: boolean;
}

/** What becomes of everything that a branch is waiting for. */
export interface Settlement {
  /** Those without an answer still wait; those marked `started` are acted on by this run. */
  interrupts: StoredInterrupt[];
  /** The interrupts that this request is the first to answer. */
  answeredNow: StoredInterrupt[];
  /** Results that the client sent for frontend calls. */
  received: ToolMessage[];
  /** Results that the server gives to calls which can get no other. */
  supplied: ToolMessage[];
  /** Frontend calls that still wait. */
  pendingToolCallIds: string[];
  inherited: InheritedCall[];
}

export function isExpired({ expiresAt }: Interrupt): boolean {
  return expiresAt !== undefined && Date.parse(expiresAt) <= Date.now();
}

/** The module continues these itself; the others go back to the agent that raised them. */
export function isModuleCall({ continuation }: StoredInterrupt): boolean {
  return continuation.kind === 'tool' || continuation.kind === 'framework-tool';
}

export function settle(input: SettlementInput): Settlement {
  const { tree, open, results, agent } = input;
  const answeredNow: StoredInterrupt[] = [];
  const interrupts = unsettled(input).map(({ stored: { started: _earlier, ...stored } }): StoredInterrupt => {
    if (stored.answer) return stored;
    if (isExpired(stored.interrupt)) return { ...stored, answer: { status: 'cancelled', expired: true } };
    const entry = input.resume.find(({ interruptId }) => interruptId === stored.interrupt.id);
    if (!entry) return stored;
    // Any agent may cancel, or a thread would be stuck once the agent that paused it is gone.
    if (stored.agent !== agent && entry.status !== 'cancelled')
      throw refusal('invalid_answer', `resume: this interrupt belongs to the agent ${stored.agent}.`);
    const answered = {
      ...stored,
      answer: { status: entry.status, payload: entry.payload, metadata: entry.metadata } as Answer,
    };
    answeredNow.push(answered);
    return answered;
  });

  const received: ToolMessage[] = [];
  const pendingToolCallIds: string[] = [];
  for (const [id, { message }] of open) {
    if (!isFrontendCall(tree, id)) continue;
    const result = results.get(id);
    if (result)
      received.push(resultFor(id, message, result.content, usableId(result.id, tree, received), result.error));
    else if (!input.movesOn) pendingToolCallIds.push(id);
  }

  const blocked = pendingToolCallIds.length > 0 || interrupts.some(({ answer }) => !answer);
  for (const entry of interrupts) if (entry.answer && (isModuleCall(entry) || !blocked)) entry.started = true;

  // Only the agent that paused can continue; for another, the calls are closed.
  const ours = interrupts.filter((entry) => entry.agent === agent || !entry.started);
  const holding = (id: string, entries = ours): StoredInterrupt | undefined =>
    entries.find(({ interrupt }) => interrupt.toolCallId === id);
  const isHeld = (id: string): boolean => holding(id) !== undefined || pendingToolCallIds.includes(id);
  const isReceived = (id: string): boolean => received.some(({ toolCallId }) => toolCallId === id);
  // A pause can also hold calls that no interrupt names, such as the one to the subagent in which it happened.
  const agentContinues =
    ours.some((entry) => !isModuleCall(entry)) ||
    ((blocked || !input.movesOn) &&
      [...open].some(([id, { message }]) => message.subagentRunId !== undefined && (isHeld(id) || isReceived(id))));
  const supplied: ToolMessage[] = [];
  const inherited: InheritedCall[] = [];
  for (const [id, placed] of open) {
    if (isReceived(id)) continue;
    const staysOpen = isHeld(id) || (agentContinues && !isFrontendCall(tree, id) && !tree.interruptFor(id));
    if (staysOpen) inherited.push(inherit(placed, input));
    else supplied.push(standIn(placed, tree, holding(id, interrupts)));
  }
  return { interrupts, answeredNow, received, supplied, pendingToolCallIds, inherited };
}

/** The branch's interrupts that no run has acted on. */
function unsettled({ tree, tip, lastRun, open, resume, movesOn }: SettlementInput): KnownInterrupt[] {
  const listed = tip?.whole ? (latestOf(tip.run).interrupts ?? []) : [];
  const candidates = new Set([
    ...listed.map(({ interrupt }) => tree.interrupt(interrupt.id)),
    ...[...open.keys()].map((id) => tree.interruptFor(id)),
  ]);
  const found = [...candidates].filter((known): known is KnownInterrupt => known !== undefined && !known.startedBy);
  // An answer that holds no call has no effect of its own, so the agent gets it again until a run completes.
  if (movesOn || (lastRun?.status !== 'failed' && lastRun?.status !== 'cancelled')) return found;
  const retried = (lastRun.opening.interrupts ?? []).filter(
    ({ interrupt, started }) =>
      started && interrupt.toolCallId === undefined && resume.some((entry) => entry.interruptId === interrupt.id),
  );
  return [...found, ...retried.map(({ interrupt }) => tree.interrupt(interrupt.id)!)];
}

function isFrontendCall(tree: ThreadTree, toolCallId: string): boolean {
  return tree.call(toolCallId)?.run.ending?.pendingToolCallIds?.includes(toolCallId) ?? false;
}

function usableId(id: string, tree: ThreadTree, others: ToolMessage[]): string {
  return id === '' || tree.has(id) || others.some((other) => other.id === id) ? randomUUID() : id;
}

function resultFor(
  toolCallId: string,
  { subagentRunId }: PlacedCall['message'],
  content: ToolMessage['content'],
  id: string = randomUUID(),
  error?: string,
): ToolMessage {
  return {
    id,
    role: 'tool',
    toolCallId,
    content,
    ...(error !== undefined && { error }),
    ...(subagentRunId && { subagentRunId }),
  };
}

function inherit(
  { call: { id, function: called }, message }: PlacedCall,
  { tree, results }: SettlementInput,
): InheritedCall {
  const sourceId = tree.call(id)?.run.ending?.aliases?.[id] ?? id;
  return { id, sourceId, name: called.name, owner: message.subagentRunId, resultId: results.get(id)?.id };
}

/** The first decision stands on every branch, and so does what came of it. */
function standIn({ call: { id }, message }: PlacedCall, tree: ThreadTree, settling?: StoredInterrupt): ToolMessage {
  if (settling || isFrontendCall(tree, id)) return resultFor(id, message, MISSING_RESULTS.notAnswered);
  const known = tree.interruptFor(id);
  const stored =
    known?.startedBy && messagesOf(known.startedBy).find((other) => other.role === 'tool' && other.toolCallId === id);
  if (stored) return stored as ToolMessage;
  const answer = known?.stored.interrupt.reason === 'tool_call' ? known.stored.answer : undefined;
  return resultFor(id, message, answer && !isApproved(answer) ? refusedText(answer) : MISSING_RESULTS.unknown);
}
