import { Injectable } from '@nestjs/common';
import type { JobInsert } from 'pg-boss';
import type { ApprovalDecision, StoredApproval } from '../../../../src/sessions/approval.store.js';
import { ApprovalEntity, AWAITS_APPROVER } from '../../../../src/sessions/postgres/approval-entities.js';
import { decisionValues, recordRef } from '../../../../src/sessions/postgres/approval-statements.js';
import { toApproval } from '../../../../src/sessions/postgres/postgres-approval.store.js';
import type { Sql } from '../../../../src/sessions/postgres/sql.js';
import type { ThreadOwner } from '../../../../src/sessions/stored.js';
import { Jobs, shareOf, type JobData } from '../jobs/jobs.js';
import { ApprovalHandlers } from './approval-handlers.js';

const ROWS_PER_SWEEP = 500;
const IS_OVERDUE = `${AWAITS_APPROVER} AND expires_at <= now()`;

type Changed = ThreadOwner & { id: string; thread: string };

/** Changes an approval's record, and in the same transaction sends the job that follows from the change. */
@Injectable()
export class ApprovalQueue {
  private readonly sql: Sql;
  private readonly table: string;

  constructor(
    private readonly jobs: Jobs,
    private readonly handlers: ApprovalHandlers,
  ) {
    this.sql = jobs.database.sql;
    this.table = `${this.sql.prefix}agui_approvals`;
  }

  /** Nothing if a decision, a withdrawal, the expiry, a new branch or the thread's deletion came first. */
  async decide(stored: StoredApproval, decision: ApprovalDecision): Promise<StoredApproval | undefined> {
    const values = decisionValues(this.jobs.codec, recordRef(stored.id, stored.owner), decision);
    const [decided] = await this.change<{ decidedAt: Date }>(
      `status = $2, decided_by = $3, decided_as = $4, reason = $5, edited_args = $6, decided_at = now()
      WHERE id = $1 AND ${AWAITS_APPROVER} AND (expires_at IS NULL OR expires_at > now())
        AND EXISTS (SELECT FROM ${this.sql.prefix}agui_threads t WHERE t.id = a.thread)`,
      [
        stored.id,
        values.status,
        values.decided_by,
        JSON.stringify(decision.decidedAs),
        values.reason,
        values.edited_args,
      ],
    );
    return decided && { ...stored, ...decision, decidedAt: decided.decidedAt.toISOString() };
  }

  /** Expires a batch of the approvals whose time has passed. True if there may be more. */
  async expire(): Promise<boolean> {
    if (!(await this.has(IS_OVERDUE))) return false;
    const expired = await this.change(`status = 'expired', decided_at = expires_at WHERE ${this.some(IS_OVERDUE)}`);
    return expired.length === ROWS_PER_SWEEP;
  }

  /** Sends a job to each of the app's handlers for a batch of new approvals. True if there may be more. */
  async announce(): Promise<boolean> {
    if (!(await this.has('announce'))) return false;
    const count = await this.sql.transaction(async (tx) => {
      const rows = await tx.query<{ id: string }>(
        `UPDATE ${this.table} SET announce = false WHERE ${this.some('announce')} RETURNING id`,
      );
      const jobs = rows.flatMap(({ id }) => this.handlers.names.map((handler) => ({ data: { id, handler } })));
      await this.jobs.send('approvals', jobs, tx);
      return rows.length;
    });
    this.jobs.wake('approvals');
    return count === ROWS_PER_SWEEP;
  }

  /** Nothing if its requester has been erased. */
  async find(id: string): Promise<StoredApproval | undefined> {
    const row = await this.jobs.database.entities.findOneBy(ApprovalEntity, { id });
    return row?.request ? toApproval(row, this.jobs.codec) : undefined;
  }

  /** Nothing once a run has acted on the approval, or its thread is gone. */
  async findOpen(id: string): Promise<StoredApproval | undefined> {
    const approval = await this.find(id);
    return approval?.startedAt || approval?.closedAt ? undefined : approval;
  }

  /** Decides records, each with the job that takes the decision to its thread. */
  private async change<Row>(setAndWhere: string, values: unknown[] = []): Promise<Row[]> {
    const changed = await this.sql.transaction(async (tx) => {
      const rows = await tx.query<Changed & Row>(
        `UPDATE ${this.table} a SET ${setAndWhere}
        RETURNING id, thread, tenant, user_id AS "userId", decided_at AS "decidedAt"`,
        values,
      );
      await this.jobs.send('runs', rows.map(jobFor), tx);
      return rows;
    });
    if (changed.length) this.jobs.wake('runs');
    return changed;
  }

  private async has(condition: string): Promise<boolean> {
    return (await this.sql.query(`SELECT FROM ${this.table} WHERE ${condition} LIMIT 1`)).length > 0;
  }

  private some(condition: string): string {
    return `id = ANY(ARRAY(SELECT id FROM ${this.table} WHERE ${condition} LIMIT ${ROWS_PER_SWEEP} FOR UPDATE SKIP LOCKED))`;
  }
}

/** Someone waits for it, so it goes before a backlog of background runs. */
function jobFor({ id, thread, ...owner }: Changed): JobInsert<JobData['runs']> {
  const share = shareOf(owner);
  return { data: { thread, share, approval: id }, singletonKey: id, group: { id: share }, priority: 1 };
}
