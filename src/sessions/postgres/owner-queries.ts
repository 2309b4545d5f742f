import type { UsageQuery, UsageRow } from '../../protocol/views.js';
import type { OwnerFilter } from '../session.repository.js';
import type { RunRef, ThreadKey } from '../stored.js';
import type { Sql } from './sql.js';

/** Small enough that one statement stays well inside its time limit. */
const THREADS_PER_STATEMENT = 100;
const USAGE_PER_STATEMENT = 10_000;
const GROUPS = { tenant: 'tenant', userId: 'user_id', agent: 'agent' } as const;

function ownedBy({ tenant, userId }: OwnerFilter): { where: string; values: string[] } {
  return userId === undefined
    ? { where: 'tenant = $1', values: [tenant] }
    : { where: 'tenant = $1 AND user_id = $2', values: [tenant, userId] };
}

/** The statements that span threads: erasure, export, retention and usage. */
export class OwnerQueries {
  constructor(private readonly sql: Sql) {}

  keysOf(owners: OwnerFilter, after?: ThreadKey): Promise<ThreadKey[]> {
    const { where, values } = ownedBy(owners);
    return this.sql.query<ThreadKey>(
      `SELECT tenant, user_id AS "userId", thread_id AS "threadId" FROM ${this.sql.prefix}agui_threads
      WHERE ${where} AND (user_id, thread_id) > ($${values.length + 1}, $${values.length + 2})
      ORDER BY user_id, thread_id LIMIT ${THREADS_PER_STATEMENT}`,
      [...values, after?.userId ?? '', after?.threadId ?? ''],
    );
  }

  runningOf(owners: OwnerFilter): Promise<RunRef[]> {
    const s = this.sql.prefix;
    const { where, values } = ownedBy(owners);
    return this.sql.query<RunRef>(
      `SELECT thread, seq FROM ${s}agui_runs JOIN ${s}agui_threads ON id = thread WHERE status = 'running' AND ${where}`,
      values,
    );
  }

  async erase(owners: OwnerFilter): Promise<number> {
    const s = this.sql.prefix;
    const { where, values } = ownedBy(owners);
    const untilDone = async (statement: string): Promise<number> => {
      let total = 0;
      for (let count = 1; count > 0; total += count) count = (await this.sql.query(statement, values)).length;
      return total;
    };
    const threads = await untilDone(
      `DELETE FROM ${s}agui_threads WHERE id = ANY(ARRAY(
        SELECT id FROM ${s}agui_threads WHERE ${where} LIMIT ${THREADS_PER_STATEMENT})) RETURNING 1`,
    );
    // Second, because a run can add a usage record for as long as its thread exists.
    await untilDone(
      `UPDATE ${s}agui_usage SET user_id = ''${owners.userId === undefined ? ", tenant = ''" : ''} WHERE id = ANY(ARRAY(
        SELECT id FROM ${s}agui_usage WHERE ${where} LIMIT ${USAGE_PER_STATEMENT})) RETURNING 1`,
    );
    return threads;
  }

  async expireThreads(idleMs: number): Promise<boolean> {
    const s = this.sql.prefix;
    const rows = await this.sql.query(
      `DELETE FROM ${s}agui_threads WHERE id = ANY(ARRAY(
        SELECT id FROM ${s}agui_threads t
        WHERE (SELECT pg_try_advisory_xact_lock(hashtext($2))) AND updated_at < now() - $1 * interval '1 millisecond'
          AND (SELECT status FROM ${s}agui_runs WHERE thread = t.id AND seq = t.last_seq) <> 'running'
        LIMIT ${THREADS_PER_STATEMENT} FOR UPDATE SKIP LOCKED)) RETURNING 1`,
      [idleMs, `${s}agui_threads`],
    );
    return rows.length === THREADS_PER_STATEMENT;
  }

  async usage({ tenant, userId, agent, from, to, groupBy = [], period }: UsageQuery): Promise<UsageRow[]> {
    const values: unknown[] = [];
    const parameter = (value: unknown): string => `$${values.push(value)}`;
    const filters = Object.entries({
      'tenant =': tenant ?? (userId === undefined ? undefined : ''),
      'user_id =': userId,
      'agent =': agent,
      'created_at >=': from,
      'created_at <': to,
    }).flatMap(([test, value]) => (value === undefined ? [] : `${test} ${parameter(value)}`));
    const groups = groupBy.map((field) => `${GROUPS[field]} AS "${field}"`);
    if (period) groups.push(`date_trunc(${parameter(period)}, created_at, 'UTC') AS "periodStart"`);
    const positions = groups.map((_, index) => index + 1).join(', ');
    const sums = ['input', 'output', 'total'].map(
      (kind) => `coalesce(sum(${kind}_tokens), 0)::float8 AS "${kind}Tokens"`,
    );

    const rows = await this.sql.query<Omit<UsageRow, 'periodStart'> & { periodStart?: Date }>(
      `SELECT ${[...groups, 'count(*)::float8 AS runs', ...sums].join(', ')} FROM ${this.sql.prefix}agui_usage
      WHERE ${filters.join(' AND ') || 'true'} ${positions && `GROUP BY ${positions} ORDER BY ${positions}`}`,
      values,
    );
    return rows.map(({ periodStart, ...row }) => ({
      ...row,
      ...(periodStart && { periodStart: periodStart.toISOString() }),
    }));
  }
}
