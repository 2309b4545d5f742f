import type { ApprovalStatus, CallStatus } from '../../protocol/views.js';
import type { ThreadOwner } from '../stored.js';
import { flag, key, optional, owner, primary, table, text, time, uuid } from './entity-columns.js';

/** An approval's record. Its owner is the requester, and its payloads are bound to its own id, not to the thread. */
export interface ApprovalRow extends ThreadOwner {
  id: string;
  /** Null, like `request`, once the requester is erased. The thread may be gone before that. */
  thread: string | null;
  agent: string;
  tool: string | null;
  /** The roles, as JSON. Null if the requester decides. */
  approvers: string | null;
  request: string | null;
  status: ApprovalStatus;
  decidedBy: string | null;
  /** Those of `approvers` that the decider had. */
  decidedAs: string | null;
  reason: string | null;
  editedArgs: string | null;
  outcome: CallStatus | null;
  /** The app's handlers have yet to be told of it. */
  announce: boolean;
  /** In whole milliseconds, as a cursor has it. */
  createdAt: Date;
  expiresAt: Date | null;
  decidedAt: Date | null;
  /** When the run that acted on the decision began. */
  startedAt: Date | null;
  /** From then on, only an erasure changes the record. */
  closedAt: Date | null;
}

/** An approval under one of its roles, so that an inbox is read in order from an index. */
interface InboxRow {
  approval: string;
  role: string;
  tenant: string;
  /** The foreign key keeps it equal to the approval's. */
  status: ApprovalStatus;
  createdAt: Date;
}

export const AWAITS_APPROVER = "status = 'pending' AND approvers IS NOT NULL";

export const ApprovalEntity = table<ApprovalRow>(
  'agui_approvals',
  {
    id: primary(uuid),
    ...owner,
    thread: optional(uuid),
    agent: text,
    tool: optional(text),
    approvers: optional(text),
    request: optional(text),
    status: key,
    decidedBy: optional(key),
    decidedAs: optional(text),
    reason: optional(text),
    editedArgs: optional(text),
    outcome: optional(text),
    announce: flag,
    createdAt: time,
    expiresAt: optional(time),
    decidedAt: optional(time),
    startedAt: optional(time),
    closedAt: optional(time),
  },
  {
    uniques: [{ name: 'agui_approvals_status', columns: ['id', 'status'] }],
    indices: [
      { name: 'agui_approvals_period', columns: ['tenant', 'createdAt', 'id'] },
      { name: 'agui_approvals_requester', columns: ['tenant', 'userId', 'createdAt'] },
      {
        name: 'agui_approvals_decider',
        columns: ['tenant', 'decidedBy', 'createdAt'],
        where: 'decided_by IS NOT NULL',
      },
      { name: 'agui_approvals_thread', columns: ['thread'] },
      { name: 'agui_approvals_closed', columns: ['closedAt'], where: 'closed_at IS NOT NULL' },
      { name: 'agui_approvals_expiring', columns: ['expiresAt'], where: AWAITS_APPROVER },
      { name: 'agui_approvals_to_announce', columns: ['createdAt'], where: 'announce' },
    ],
  },
);

export const InboxEntity = table<InboxRow>(
  'agui_inbox',
  { approval: primary(uuid), role: primary(key), tenant: key, status: key, createdAt: time },
  {
    indices: [{ name: 'agui_inbox_order', columns: ['tenant', 'role', 'status', 'createdAt', 'approval'] }],
    foreignKeys: [
      {
        name: 'agui_inbox_approval',
        target: 'agui_approvals',
        columnNames: ['approval', 'status'],
        referencedColumnNames: ['id', 'status'],
        onUpdate: 'CASCADE',
        onDelete: 'CASCADE',
      },
    ],
  },
);
