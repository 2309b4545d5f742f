import { Any, type SelectQueryBuilder } from 'typeorm';
import type { ApprovalPage, ApprovalStore, InboxFilter, RecordFilter, StoredApproval } from '../approval.store.js';
import type { PayloadCodec } from '../payload-codec.js';
import { ownerOf, type ThreadOwner } from '../stored.js';
import type { Edit } from '../stored-interrupt.js';
import type { OwnerFilter } from '../thread.store.js';
import { ApprovalEntity, type ApprovalRow } from './approval-entities.js';
import { ApprovalEraser } from './approval-eraser.js';
import { recordRef } from './approval-statements.js';
import type { Database } from './database.js';

const STATUS_NOW = `CASE WHEN a.status = 'pending' AND a.expires_at <= now() THEN 'expired' ELSE a.status END`;

export class PostgresApprovalStore implements ApprovalStore {
  private readonly eraser: ApprovalEraser;

  constructor(
    private readonly database: Database,
    private readonly codec: PayloadCodec,
  ) {
    this.eraser = new ApprovalEraser(database.sql, codec);
  }

  async find(tenant: string, ids: string[]): Promise<StoredApproval[]> {
    const rows = await this.database.entities.findBy(ApprovalEntity, { tenant, id: Any(ids) });
    return rows.map((row) => toApproval(row, this.codec));
  }

  inbox({ tenant, userId }: ThreadOwner, filter: InboxFilter): Promise<StoredApproval[]> {
    const { roles, statuses, limit, before } = filter;
    const s = this.database.sql.prefix;
    // One page from the index for each role and status, so that the cost does not grow with other people's approvals.
    const candidates = `SELECT page.approval
      FROM unnest(CAST(:roles AS text[])) AS r(role), unnest(CAST(:statuses AS text[])) AS s(status), LATERAL (
        SELECT approval FROM ${s}agui_inbox i
        WHERE i.tenant = :tenant AND i.role = r.role AND i.status = s.status
          ${before ? 'AND (i.created_at, i.approval) < (:createdAt, :id)' : ''}
          AND (SELECT user_id <> :userId AND (status <> 'pending' OR :all OR expires_at IS NULL OR expires_at > now())
            FROM ${s}agui_approvals WHERE id = i.approval)
        ORDER BY i.created_at DESC, i.approval DESC LIMIT :limit) page`;
    const values = { tenant, userId, roles, statuses, limit, all: statuses.includes('expired') };
    return this.page(this.records().where(`a.id = ANY(ARRAY(${candidates}))`, values), filter);
  }

  list(filter: RecordFilter): Promise<StoredApproval[]> {
    const { tenant, requestedBy, decidedBy, status, from, to, threadPk, outsideThreadsOf: subject } = filter;
    const query = this.records().where({ tenant });
    if (requestedBy !== undefined) query.andWhere({ userId: requestedBy });
    if (decidedBy !== undefined) query.andWhere({ decidedBy });
    if (threadPk) query.andWhere({ thread: threadPk });
    if (status) query.andWhere(`${STATUS_NOW} = :status`, { status });
    if (from) query.andWhere('a.createdAt >= :from', { from });
    if (to) query.andWhere('a.createdAt < :to', { to });
    const isOrphan = `NOT EXISTS (SELECT FROM ${this.database.sql.prefix}agui_threads t WHERE t.id = a.thread)`;
    if (subject?.userId !== undefined)
      query.andWhere(`(a.userId = :userId AND ${isOrphan} OR a.decidedBy = :userId AND a.userId <> :userId)`, subject);
    else if (subject) query.andWhere(isOrphan);
    return this.page(query, filter);
  }

  erase(owners: OwnerFilter): Promise<void> {
    return this.eraser.erase(owners);
  }

  expire(ageMs: number): Promise<boolean> {
    return this.eraser.expire(ageMs);
  }

  private records(): SelectQueryBuilder<ApprovalRow> {
    return this.database.entities.createQueryBuilder(ApprovalEntity, 'a');
  }

  private async page(query: SelectQueryBuilder<ApprovalRow>, page: ApprovalPage): Promise<StoredApproval[]> {
    const { createdAt, id } = page.before ?? {};
    if (id) query.andWhere('(a.createdAt, a.id) < (:createdAt, :id)', { createdAt, id });
    const rows = await query.orderBy({ 'a.createdAt': 'DESC', 'a.id': 'DESC' }).limit(page.limit).getMany();
    return rows.map((row) => toApproval(row, this.codec));
  }
}

export function toApproval(row: ApprovalRow, codec: PayloadCodec): StoredApproval {
  const ref = recordRef(row.id, ownerOf(row));
  return {
    id: row.id,
    owner: ref.owner,
    agent: row.agent,
    tool: row.tool ?? undefined,
    approvers: rolesIn(row.approvers),
    request: row.request === null ? undefined : codec.decodeJson(row.request, ref, 'request'),
    status: row.status,
    decidedBy: row.decidedBy ?? undefined,
    decidedAs: rolesIn(row.decidedAs),
    reason: codec.decode(row.reason, ref, 'answer'),
    ...(row.editedArgs !== null && codec.decodeJson<Edit>(row.editedArgs, ref, 'answer')),
    outcome: row.outcome ?? undefined,
    createdAt: row.createdAt.toISOString(),
    expiresAt: row.expiresAt?.toISOString(),
    decidedAt: row.decidedAt?.toISOString(),
    startedAt: row.startedAt?.toISOString(),
    closedAt: row.closedAt?.toISOString(),
  };
}

function rolesIn(json: string | null): string[] | undefined {
  return json === null ? undefined : (JSON.parse(json) as string[]);
}
