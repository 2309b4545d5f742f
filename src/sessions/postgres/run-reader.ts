import type { PayloadCodec } from '../payload-codec.js';
import type { LoadedThread } from '../run.store.js';
import {
  ownerOf,
  type Lease,
  type Position,
  type RunRef,
  type StoredRun,
  type Stretch,
  type ThreadKey,
  type ThreadRef,
} from '../stored.js';
import { IS_FORK } from './entities.js';
import { toInterrupt, toParent, toRun, type InterruptFields, type ParentFields, type RunFields } from './rows.js';
import type { Sql } from './sql.js';

// Prepared statements name their columns, so that a newer schema can add some under a running replica.
const PARENT = 'r.parent_seq AS "parentSeq", r.parent_cut AS "parentCut"';
const RUN = `r.seq, r.uid, r.lease, r.run_id AS "runId", r.agent, r.status, r.cancel_reason AS "cancelReason", ${PARENT},
  r.input, r.output, CASE WHEN r.status = 'failed' THEN r.closing END AS closing`;
const INTERRUPT = `seq, ordinal, status, request, answer,
  decided_by AS "decidedBy", decided_at AS "decidedAt", resumed_by AS "resumedBy"`;
const BY_KEY = 'tenant = $1 AND user_id = $2 AND thread_id = $3';

/** The prepared statements that read a thread's runs. */
export class RunReader {
  private readonly threads: string;
  private readonly runs: string;

  constructor(
    private readonly sql: Sql,
    private readonly codec: PayloadCodec,
  ) {
    this.threads = `${sql.prefix}agui_threads`;
    this.runs = `${sql.prefix}agui_runs`;
  }

  async load({ tenant, userId, threadId }: ThreadKey, known?: Lease): Promise<LoadedThread | undefined> {
    // One statement, so that runs and interrupts come from one snapshot. The interrupts ride on the newest run.
    const rows = await this.sql.query<RunFields & { id: string; after: number; interrupts: string | null }>(
      `WITH t AS MATERIALIZED (
        SELECT id, last_seq, coalesce((
          SELECT seq FROM ${this.runs} WHERE thread = id AND seq = $4 AND uid = $5 AND lease = $6 AND status <> 'running'
        ), 0) AS after
        FROM ${this.threads} WHERE ${BY_KEY}
      ) SELECT t.id, t.after, r.*, CASE WHEN r.seq = t.last_seq THEN (
          SELECT json_agg(i ORDER BY i.seq, i.ordinal) FROM (
            SELECT ${INTERRUPT} FROM ${this.sql.prefix}agui_interrupts WHERE thread = t.id AND changed_by > t.after) i
        ) END AS interrupts
      FROM t LEFT JOIN LATERAL (
        SELECT ${RUN}, r.native FROM ${this.runs} r WHERE thread = t.id AND seq > t.after OFFSET 0
      ) r ON true`,
      [tenant, userId, threadId, known?.seq, known?.uid, known?.token],
    );
    if (!rows.length) return undefined;
    const runs = rows.filter((row) => row.seq !== null).sort((a, b) => a.seq - b.seq);
    const interrupts = JSON.parse(runs.at(-1)?.interrupts ?? '[]') as InterruptFields[];
    const thread = { threadPk: rows[0].id, owner: { tenant, userId } };
    return {
      threadPk: rows[0].id,
      partial: rows[0].after > 0,
      runs: runs.map((row) => toRun(row, thread, this.codec)),
      interrupts: interrupts.map((row) => toInterrupt(row, thread, this.codec)),
    };
  }

  async find(key: ThreadKey, runId?: string): Promise<(RunRef & { running: boolean }) | undefined> {
    const [run] = await this.sql.query<Omit<RunRef, 'owner'> & { running: boolean }>(
      `SELECT thread AS "threadPk", seq, uid, status = 'running' AS running FROM ${this.runs}
      WHERE thread = (SELECT id FROM ${this.threads} WHERE ${BY_KEY}) AND ($4::text IS NULL OR run_id = $4)
      ORDER BY seq DESC LIMIT 1`,
      [key.tenant, key.userId, key.threadId, runId],
    );
    return run && { ...run, owner: ownerOf(key) };
  }

  async branch(thread: ThreadRef, from: Position, messages = 2 ** 31 - 1): Promise<StoredRun[]> {
    // LIMIT keeps each step a lookup by key, whatever the planner believes about the thread's length.
    const step = (seq: string): string =>
      `SELECT seq, uid, lease, run_id, agent, status, cancel_reason, parent_seq, parent_cut, input, output, closing,
        message_count FROM ${this.runs} WHERE thread = $1 AND seq = ${seq} LIMIT 1`;
    const rows = await this.sql.query<RunFields>(
      `WITH RECURSIVE branch AS (
        SELECT first.*, least($3, message_count) AS total FROM (${step('$2')}) first
        UNION ALL
        SELECT parent.*, child.total + least(child.parent_cut, parent.message_count)
        FROM branch child, LATERAL (${step('child.parent_seq')}) parent WHERE child.total <= $4
      ) SELECT ${RUN} FROM branch r`,
      [thread.threadPk, from.seq, from.cut, messages],
    );
    return rows.map((row) => toRun(row, thread, this.codec)).sort((a, b) => b.seq - a.seq);
  }

  async stretches(threadPk: string): Promise<Stretch[]> {
    const rows = await this.sql.query<ParentFields & Omit<Stretch, 'parent'>>(
      `WITH starts AS (
        SELECT seq, parent_seq, parent_cut FROM ${this.runs} WHERE thread = $1 AND seq = 1
        UNION ALL
        SELECT seq, parent_seq, parent_cut FROM ${this.runs} WHERE thread = $1 AND ${IS_FORK}
      ), stretches AS (
        SELECT starts.*, coalesce(lead(seq) OVER (ORDER BY seq) - 1, t.last_seq) AS last
        FROM starts, ${this.threads} t WHERE t.id = $1
      ) SELECT r.seq AS first, r.last, ${PARENT}, (
        SELECT run_id FROM ${this.runs} WHERE thread = $1 AND seq <= r.last AND run_id IS NOT NULL
        ORDER BY seq DESC LIMIT 1
      ) AS "runId" FROM stretches r ORDER BY r.seq`,
      [threadPk],
    );
    return rows.map((row) => ({ first: row.first, last: row.last, parent: toParent(row), runId: row.runId }));
  }
}
