import type { ApprovalDecision } from '../approval.store.js';
import type { PayloadCodec } from '../payload-codec.js';
import type { EndedRun, NewRun } from '../run.store.js';
import type { ThreadOwner, ThreadRef } from '../stored.js';
import type { Extension } from './extension.js';

// The steps that keep the approvals' records, in the statements that change their threads. The `sign` tests are always
// true, but make Postgres expect one row, and so find it by key instead of scanning.

/** What a record's payloads are bound to. */
export function recordRef(id: string, owner: ThreadOwner): ThreadRef {
  return { threadPk: id, owner };
}

/** A decision's columns. */
export function decisionValues(
  codec: PayloadCodec,
  ref: ThreadRef,
  { status, decidedBy, decidedAt, reason, editedArgs, shownArgs }: ApprovalDecision,
): Record<'status' | 'decided_by' | 'decided_at' | 'reason' | 'edited_args', string | undefined> {
  return {
    status,
    decided_by: decidedBy,
    decided_at: decidedAt,
    reason: codec.encode(reason, ref, 'answer'),
    edited_args: editedArgs === undefined ? undefined : codec.encodeJson({ editedArgs, shownArgs }, ref, 'answer'),
  };
}

/** For a run that begins. It locks the records that approvers can decide, so the first of the two stands. */
export function changeApprovals(s: string, codec: PayloadCodec): Extension<NewRun> {
  const changesOf = ({ approvals = [], lease }: NewRun): object[] =>
    approvals.map((change) => ({
      ...decisionValues(codec, recordRef(change.id, lease.owner), change),
      id: change.id,
      one: 1,
      step: change.step,
      seen: change.seen && `${change.seen.status} ${change.seen.decidedBy ?? ''}`,
    }));
  const changes = `json_to_recordset(g.approvals::json) AS c(id uuid, one integer, step text, seen text, status text,
    decided_by text, decided_at timestamptz, reason text, edited_args text)`;
  const first = (column: string, value = `c.${column}`): string =>
    `${column} = CASE WHEN a.status = 'pending' THEN ${value} ELSE a.${column} END`;
  const ifExpired = (then: string, otherwise: string): string =>
    `CASE WHEN c.status = 'superseded' AND a.expires_at <= now() THEN ${then} ELSE ${otherwise} END`;
  return {
    columns: { approvals: ['payload', (run) => JSON.stringify(changesOf(run))] },
    // `t.id` makes this wait for the thread's lock, so that the two are always taken in one order.
    condition: `, LATERAL (
      SELECT FROM ${changes}, LATERAL (
        SELECT status, decided_by FROM ${s}agui_approvals WHERE id = c.id AND thread = t.id AND c.seen IS NOT NULL FOR UPDATE
      ) a HAVING coalesce(bool_and(c.seen = a.status || ' ' || coalesce(a.decided_by, '')), true)) unchanged`,
    step: `, recorded AS (
      UPDATE ${s}agui_approvals a
      SET ${first('status', ifExpired("'expired'", 'c.status'))},
        ${first('decided_at', ifExpired('a.expires_at', 'c.decided_at'))},
        ${first('decided_by')}, ${first('reason')}, ${first('edited_args')},
        started_at = CASE WHEN c.step = 'starts' THEN now() END,
        closed_at = CASE WHEN c.step = 'closes' THEN now() END,
        outcome = CASE WHEN c.step = 'closes' AND 'approved' IN (a.status, c.status) THEN 'not_run' END
      FROM held g, ${changes} WHERE sign(c.one) = 1 AND a.id = c.id AND a.closed_at IS NULL AND a.started_at IS NULL)`,
  };
}

/** For a run's commit: the approvals that it asks for, and what came of the approved calls that it made. */
export function commitApprovals(s: string, codec: PayloadCodec): Extension<EndedRun> {
  const requestsOf = ({ approvals, lease }: EndedRun): object[] =>
    (approvals?.raised ?? []).map(({ id, agent, tool, approvers, expiresAtMs, request }) => ({
      id,
      tenant: lease.owner.tenant,
      user_id: lease.owner.userId,
      agent,
      tool,
      approvers: JSON.stringify(approvers),
      expires: expiresAtMs,
      request: codec.encodeJson(request, recordRef(id, lease.owner), 'request'),
    }));
  const outcomesOf = ({ approvals }: EndedRun): object[] =>
    (approvals?.outcomes ?? []).map((each) => ({ ...each, one: 1 }));
  return {
    columns: {
      approvals: ['payload', (run) => JSON.stringify(requestsOf(run))],
      outcomes: ['payload', (run) => JSON.stringify(outcomesOf(run))],
    },
    step: `, asked AS (
      INSERT INTO ${s}agui_approvals
        (id, tenant, user_id, thread, agent, tool, approvers, request, status, announce, created_at, expires_at)
      SELECT r.id, r.tenant, r.user_id, g.thread, r.agent, r.tool, r.approvers, r.request, 'pending', r.approvers IS NOT NULL,
        date_trunc('milliseconds', now()), to_timestamp(r.expires / 1000)
      FROM held g, json_to_recordset(g.approvals::json)
        AS r(id uuid, tenant text, user_id text, agent text, tool text, approvers text, expires float8, request text)
      RETURNING id, tenant, approvers, status, created_at
    ), listed AS (
      INSERT INTO ${s}agui_inbox (approval, role, tenant, status, created_at)
      SELECT id, json_array_elements_text(approvers::json), tenant, status, created_at FROM asked
    ), settled AS (
      UPDATE ${s}agui_approvals a SET outcome = o.outcome, closed_at = now()
      FROM held g, json_to_recordset(g.outcomes::json) AS o(id uuid, one integer, outcome text)
      WHERE sign(o.one) = 1 AND a.id = o.id AND a.closed_at IS NULL)`,
  };
}

/** Closes the records that the deleted threads in $1 have left open. */
export function closeApprovals(s: string): string {
  return `UPDATE ${s}agui_approvals SET closed_at = now(),
    status = CASE WHEN status <> 'pending' THEN status WHEN expires_at <= now() THEN 'expired' ELSE 'cancelled' END,
    decided_at = coalesce(decided_at, least(expires_at, now())),
    outcome = CASE WHEN started_at IS NOT NULL THEN 'unknown' WHEN status = 'approved' THEN 'not_run' END
    WHERE thread = ANY($1) AND closed_at IS NULL`;
}
