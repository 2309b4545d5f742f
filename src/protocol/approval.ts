import type { Interrupt, ResumeEntry } from '@ag-ui/core';
import { isRecord } from './json.js';

export const APPROVAL_STATUSES = ['pending', 'approved', 'denied', 'cancelled', 'expired', 'superseded'] as const;

/** The payload that answers an approval. */
export interface Approval {
  approved: boolean;
  reason?: string;
  editedArgs?: unknown;
}

export function isApproved(answer: Omit<ResumeEntry, 'interruptId'> | undefined): boolean {
  return answer?.status === 'resolved' && (answer.payload as Partial<Approval> | undefined)?.approved === true;
}

/** Whether the interrupt's schema invites the approver to change the arguments. */
export function offersEdit({ responseSchema }: Interrupt): boolean {
  return isRecord(responseSchema?.properties) && 'editedArgs' in responseSchema.properties;
}

export function declinedResult(reason?: unknown, cause: string = 'the user denied'): string {
  return `Not run: ${cause} this call.${typeof reason === 'string' && reason ? ` Reason: ${reason}` : ''}`;
}

/** A model sees its call as it made it, so the result tells it of an approver's edit. */
export function resultAfterEdit(editedJson: string, result: string): string {
  return `The user changed the arguments to ${editedJson}. Result: ${result}`;
}
