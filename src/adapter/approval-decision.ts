import type { ResumeEntry } from '@ag-ui/core';
import { declinedResult, isApproved, type Approval } from '../protocol/approval.js';

/** `message` is the result to give the call, and `reason` the approver's own words in it. */
export type ApprovalDecision =
  { approved: true; editedArgs?: unknown } | { approved: false; message: string; reason?: string };

/** Reads the answer to an approval that an adapter raised itself. A cancelled one is a refusal. */
export function approvalDecision(answer: ResumeEntry): ApprovalDecision {
  const { editedArgs, reason } = (answer.payload ?? {}) as Partial<Approval>;
  return isApproved(answer)
    ? { approved: true, editedArgs }
    : { approved: false, message: declinedResult(reason), reason };
}
