import type { Message } from '@ag-ui/core';
import { v5 as namedUuid } from 'uuid';
import { isApproved } from '../protocol/approval.js';
import { resultStatus } from '../protocol/call-status.js';
import type { ApprovalStatus } from '../protocol/views.js';
import type { ApprovalChange, ApprovalEnding, ApprovalStore, StoredApproval } from '../sessions/approval.store.js';
import type { RunInput, ThreadRef } from '../sessions/stored.js';
import type { RaisedInterrupt, StoredInterrupt } from '../sessions/stored-interrupt.js';
import { decisionOf } from './decision-view.js';
import { approversOf, editedArgsOf, isApproval, isModuleCall, isPending, statusAfter } from './decisions.js';

// Each approval has an interrupt in its thread, and a record that outlives the thread. An approver's decision goes to
// the record first, and a run then copies it to the interrupt. Every other change is made to both in one statement.

/** The records that approvers, or the clock, have decided while their interrupts are still pending, by id. */
export type Decided = ReadonlyMap<string, StoredApproval>;

/** An approver and the requester know an approval by one id. The id of any other interrupt may be the agent's choice. */
export function recordId(threadPk: string, entry: RaisedInterrupt & { seq: number; ordinal: number }): string {
  if (approversOf(entry)) return entry.interrupt.id;
  return namedUuid(`${threadPk}/${entry.seq}/${entry.ordinal}`, namedUuid.URL);
}

/** Nothing, and no read, unless the thread waits for an approver. */
export function loadDecided(
  store: ApprovalStore,
  { owner, interrupts }: ThreadRef & { interrupts: StoredInterrupt[] },
): Promise<Decided> | undefined {
  const ids = interrupts.flatMap((entry) => (isPending(entry) && approversOf(entry) ? entry.interrupt.id : []));
  if (!ids.length) return undefined;
  return store
    .find(owner.tenant, ids)
    .then((records) => new Map(records.filter(({ status }) => status !== 'pending').map((each) => [each.id, each])));
}

/** The interrupt with the decision that its record holds. */
export function withDecision(entry: StoredInterrupt, record: StoredApproval): StoredInterrupt {
  const { status, decidedBy, decidedAt, decidedAs, reason, editedArgs, shownArgs } = record;
  if (status !== 'approved' && status !== 'denied') return { ...entry, status, decidedAt };
  const payload = { approved: status === 'approved', reason, editedArgs };
  return {
    ...entry,
    status,
    decidedBy,
    decidedAt,
    answer: { status: 'resolved', payload, metadata: { decidedAs }, shownArgs },
  };
}

/** What becomes of the records of the interrupts that a run changes as it begins. */
export function approvalChanges(threadPk: string, changed: StoredInterrupt[], decided?: Decided): ApprovalChange[] {
  return changed.filter(isApproval).map((entry) => {
    const id = recordId(threadPk, entry);
    const { answer, resumedBy } = entry;
    const { decidedBy, decidedAt, reason } = decisionOf(entry);
    const { status, decidedBy: seenBy } = decided?.get(id) ?? { status: 'pending' as const };
    const isOver = entry.status === 'superseded' || !isApproved(answer);
    return {
      id,
      // A decision stands in the record, though a new branch keeps its call from running.
      status: (answer ? statusAfter(entry, answer) : entry.status) as ApprovalStatus,
      decidedBy,
      decidedAt,
      reason,
      editedArgs: editedArgsOf(entry),
      seen: approversOf(entry) && { status, decidedBy: seenBy },
      step: isOver ? 'closes' : resumedBy === undefined ? undefined : 'starts',
    };
  });
}

/** The approved calls that a run makes, for its input. */
export function approvedCalls(threadPk: string, resumed: StoredInterrupt[]): RunInput['approvedCalls'] {
  const approved = resumed.filter((entry) => isApproval(entry) && isApproved(entry.answer));
  if (!approved.length) return undefined;
  return approved.map((entry) => ({ record: recordId(threadPk, entry), toolCallId: entry.interrupt.toolCallId }));
}

/** What the thread says of a run's approved calls, given its output and the interrupts that it ends with. */
export function approvalOutcomes(
  input: RunInput,
  output: Message[],
  raised: RaisedInterrupt[] = [],
): ApprovalEnding['outcomes'] {
  return (input.approvedCalls ?? []).map(({ record: id, toolCallId }) => {
    const result = [...input.messages, ...output].find(
      (each) => each.role === 'tool' && each.toolCallId === toolCallId,
    );
    if (result?.role === 'tool') return { id, outcome: resultStatus(result) };
    const asksAgain = raised.some((entry) => isModuleCall(entry) && entry.interrupt.toolCallId === toolCallId);
    return { id, outcome: asksAgain ? 'not_run' : 'unknown' };
  });
}
