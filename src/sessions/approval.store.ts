import type { ApprovalRecord, ApprovalStatus, CallStatus } from '../protocol/views.js';
import type { ThreadOwner } from './stored.js';
import type { Edit } from './stored-interrupt.js';
import type { OwnerFilter } from './thread.store.js';

/** What was asked for. It never changes. */
export type ApprovalRequest = Pick<
  ApprovalRecord,
  'threadId' | 'runId' | 'toolCallId' | 'args' | 'message' | 'editable'
>;

export interface NewApproval {
  id: string;
  agent: string;
  tool?: string;
  approvers?: string[];
  expiresAtMs?: number;
  request: ApprovalRequest;
}

export interface ApprovalDecision extends Edit {
  status: ApprovalStatus;
  /** Empty once that user is erased. */
  decidedBy?: string;
  /** Those of the approval's roles that the decider had. */
  decidedAs?: string[];
  decidedAt?: string;
  reason?: string;
}

/** What a run that begins does to a record. A record that has a decision keeps it. */
export interface ApprovalChange extends ApprovalDecision {
  id: string;
  /** For one that approvers decide: the record as the plan saw it. The run begins only if it is still so. */
  seen?: Pick<ApprovalDecision, 'status' | 'decidedBy'>;
  /** `starts`: this run makes the approved call. `closes`: the call will never run. */
  step?: 'starts' | 'closes';
}

/** What a run's commit does to the records. */
export interface ApprovalEnding {
  raised: NewApproval[];
  outcomes: { id: string; outcome: CallStatus }[];
}

export interface StoredApproval extends ApprovalDecision {
  id: string;
  /** The requester, whose `userId` is empty once they are erased. */
  owner: ThreadOwner;
  agent: string;
  tool?: string;
  approvers?: string[];
  /** Absent once the requester is erased. */
  request?: ApprovalRequest;
  outcome?: CallStatus;
  createdAt: string;
  expiresAt?: string;
  startedAt?: string;
  closedAt?: string;
}

export interface ApprovalPage {
  limit: number;
  before?: Pick<StoredApproval, 'createdAt' | 'id'>;
}

export interface InboxFilter extends ApprovalPage {
  roles: string[];
  statuses: readonly ApprovalStatus[];
}

export interface RecordFilter extends ApprovalPage {
  tenant: string;
  requestedBy?: string;
  decidedBy?: string;
  status?: ApprovalStatus;
  from?: Date;
  to?: Date;
  threadPk?: string;
  /** Only those that this subject asked for or decided, and that belong to none of the subject's stored threads. */
  outsideThreadsOf?: OwnerFilter;
}

/**
 * The record of every approval. The statements that begin and finish runs write it, and so do the workers for an
 * approver. Lists are newest first, and do not count an approval as pending once its time has passed.
 */
export interface ApprovalStore {
  find(tenant: string, ids: string[]): Promise<StoredApproval[]>;
  /** Those of the approver's tenant that name one of the roles, without the approver's own. */
  inbox(approver: ThreadOwner, filter: InboxFilter): Promise<StoredApproval[]>;
  list(filter: RecordFilter): Promise<StoredApproval[]>;
  /** Deletes a tenant's records. Takes a user out of them, and out of the interrupts of other users' threads. */
  erase(owners: OwnerFilter): Promise<void>;
  /** Deletes a bounded batch of the records that were closed this long ago. True if there may be more. */
  expire(ageMs: number): Promise<boolean>;
}
