import type { Answer } from '../sessions/stored.js';

export interface Approval {
  approved: boolean;
  reason?: string;
  editedArgs?: unknown;
}

/** What a tool returned, as the text of its result. */
export function toolResultText(value: unknown): string {
  if (typeof value === 'string') return value;
  const plain = (_: string, entry: unknown): unknown => (typeof entry === 'bigint' ? entry.toString() : entry);
  return JSON.stringify(value, plain) ?? 'Done.';
}

export function isApproved(answer: Answer | undefined): boolean {
  return answer?.status === 'resolved' && (answer.payload as Partial<Approval> | undefined)?.approved === true;
}

/** The result of a call whose approval was not given. */
export function refusedText(answer: Answer): string {
  if (answer.expired) return 'Not run: the approval expired before anyone answered.';
  return declinedResult((answer.payload as Partial<Approval> | undefined)?.reason);
}

export function declinedResult(reason?: string): string {
  return `Not run: the user denied this call.${typeof reason === 'string' && reason ? ` Reason: ${reason}` : ''}`;
}
