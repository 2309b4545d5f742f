import type { ResumeEntry } from '@ag-ui/core';
import { declinedResult, isApproved, offersEdit, type Approval } from '../protocol/approval.js';
import type { InterruptStatus } from '../protocol/views.js';
import type { ResumeGrant } from '../sessions/durable.js';
import type { Answer, RaisedInterrupt, StoredInterrupt } from '../sessions/stored-interrupt.js';

/** No run has acted on it, and no new branch has replaced it. Only the newest branch has such interrupts. */
export function isOpen({ status, resumedBy }: StoredInterrupt): boolean {
  return resumedBy === undefined && status !== 'superseded';
}

export function isPending({ status }: StoredInterrupt): boolean {
  return status === 'pending';
}

/**
 * The module starts these calls itself once they are approved, whoever declared the tool. The answer to any other
 * interrupt goes back to the agent that raised it.
 */
export function isModuleCall({ continuation }: RaisedInterrupt): boolean {
  return continuation.kind === 'tool' || continuation.kind === 'framework-tool';
}

/** Whether it asks to have a call approved, as opposed to asking a question. */
export function isApproval({ continuation, interrupt }: RaisedInterrupt): boolean {
  if (continuation.kind === 'agent') return interrupt.reason === 'tool_call';
  return continuation.kind === 'framework-tool' || (continuation.kind === 'tool' && !continuation.asked);
}

/** The roles that decide it, unless the requester does. */
export function approversOf({ continuation }: RaisedInterrupt): string[] | undefined {
  return continuation.kind === 'tool' ? continuation.approvers : undefined;
}

/** The interrupt as readers see it. One with approvers may have been decided in time, so only a run can expire it. */
export function withExpiry(entry: StoredInterrupt): StoredInterrupt {
  return approversOf(entry) ? entry : expireIfDue(entry);
}

/** A row says `pending` until a run notices that its time has passed. */
export function expireIfDue(entry: StoredInterrupt): StoredInterrupt {
  const { expiresAt } = entry.interrupt;
  const expiry = expiresAt === undefined ? Infinity : Date.parse(expiresAt);
  if (!isPending(entry) || !(expiry <= Date.now())) return entry;
  return { ...entry, status: 'expired', decidedAt: new Date(expiry).toISOString() };
}

export function decide(entry: StoredInterrupt, given: ResumeEntry, decidedBy: string): StoredInterrupt {
  const answer: Answer = { status: given.status, payload: given.payload, metadata: given.metadata };
  return { ...entry, status: statusAfter(entry, answer), answer, decidedBy, decidedAt: new Date().toISOString() };
}

export function supersede(entry: StoredInterrupt): StoredInterrupt {
  return { ...entry, status: 'superseded', decidedAt: entry.decidedAt ?? new Date().toISOString() };
}

export function statusAfter(entry: StoredInterrupt, answer: Answer): InterruptStatus {
  if (answer.status === 'cancelled') return 'cancelled';
  if (!isApproval(entry)) return 'answered';
  return isApproved(answer) ? 'approved' : 'denied';
}

/** What the agent is told. To an agent, an interrupt that expired is one that was cancelled. */
export function answerOf({ answer }: StoredInterrupt): Answer {
  const { shownArgs: _shown, ...given } = answer ?? { status: 'cancelled' };
  return given;
}

export function approvalOf(entry: StoredInterrupt): Partial<Approval> {
  return (isApproval(entry) && (entry.answer?.payload as Partial<Approval> | undefined)) || {};
}

/** The arguments that an approver put in place of the model's. */
export function editedArgsOf(entry: StoredInterrupt): unknown {
  const applies = entry.status === 'approved' && (isModuleCall(entry) || offersEdit(entry.interrupt));
  return applies ? (approvalOf(entry).editedArgs ?? undefined) : undefined;
}

export function approvalGrant(entry: StoredInterrupt): ResumeGrant {
  if (!approversOf(entry)) return { approved: true };
  const editedAs = editedArgsOf(entry) === undefined ? undefined : (entry.answer!.metadata!.decidedAs as string[]);
  return { approved: true, approvedBy: entry.decidedBy, editedAs };
}

/** The result of the interrupt's call, if its status means that the call never runs. */
export function notRunText(entry: StoredInterrupt): string | undefined {
  if (entry.status === 'superseded') return 'Not run: the conversation went another way before this call could run.';
  if (!isApproval(entry)) return undefined;
  if (entry.status === 'expired') return 'Not run: the approval expired before anyone answered.';
  const isRefused = entry.status === 'denied' || entry.status === 'cancelled';
  if (!isRefused) return undefined;
  if (!approversOf(entry)) return declinedResult(approvalOf(entry).reason);
  return declinedResult(
    approvalOf(entry).reason,
    entry.status === 'denied' ? 'an approver denied' : 'the user withdrew',
  );
}
