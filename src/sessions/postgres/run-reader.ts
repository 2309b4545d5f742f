import type { PayloadCodec } from '../payload-codec.js';
import type { LoadedThread, LoadOptions } from '../run.store.js';
import {
  ownerOf,
  type Lease,
  type Position,
  type Reserve,
  type RunRef,
  type StoredRun,
  type Stretch,
  type ThreadKey,
  type ThreadRef,
} from '../stored.js';
import { IS_FORK } from './entities.js';
import { BLOCK_RUNS } from './id-blocks.js';
import { toInterrupt, toParent, toRun, type InterruptFields, type ParentFields, type RunFields } from './rows.js';
import type { Sql } from './sql.js';

// Prepared statements name their columns, so that a newer schema can add some under a running replica.
const PARENT = 'r.parent_seq AS "parentSeq", r.parent_cut AS "parentCut"';
const RUN = `r.seq, r.uid, r.lease, r.run_id AS "runId", r.agent, r.status, r.cancel_reason AS "cancelReason", ${PARENT},
  r.input, r.output, CASE WHEN r.status = 'failed' THEN r.closing END AS closing`;
const INTERRUPT = `seq, ordinal, status, request, answer,
  decided_by AS "decidedBy", decided_at AS "decidedAt", resumed_by AS "resumedBy"`;
const BY_KEY = 'tenant = $1 AND user_id = $2 AND thread_id = $3';
const BYTES = 'octet_length(input) + coalesce(octet_length(output), 0)';
/** A read of up to this much does not ask for room, and so takes one round trip. */
const UNRESERVED_BYTES = 2 ** 20;
const BRANCH_BYTES = 32 * 2 ** 20;

interface Sized {
  bytes: number;
}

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

  async load(key: ThreadKey, known: Lease | undefined, options: LoadOptions): Promise<LoadedThread | undefined> {
    type Row = RunFields & Sized & { id: string; after: number; omitted: string | null; interrupts: string | null };
    const { threads, runs } = this;
    // One statement, so that runs and interrupts come from one snapshot. What is not a run's rides on the newest.
    const text = `WITH RECURSIVE t AS MATERIALIZED (
        SELECT id, last_seq, coalesce((
          SELECT seq FROM ${runs} WHERE thread = id AND seq = $4 AND uid = $5 AND lease = $6 AND status <> 'running'
        ), 0) AS after
        FROM ${threads} WHERE ${BY_KEY}
      ), branch AS (
        SELECT 0 AS seq, last_seq AS parent_seq, NULL::integer AS start FROM t WHERE after = 0 AND $7 > 1
        UNION ALL
        SELECT p.seq, p.parent_seq, coalesce(c.start, p.window_start) FROM branch c, t, LATERAL (
          SELECT seq, parent_seq, window_start FROM ${runs} WHERE thread = t.id AND seq = c.parent_seq LIMIT 1) p
        WHERE c.parent_seq >= coalesce(c.start, 0)
      ), blocks AS (
        SELECT 0 AS seq, '' AS hashes FROM t
        UNION ALL
        SELECT r.* FROM blocks b, t, LATERAL (
          SELECT seq, block_hashes FROM ${runs} WHERE thread = t.id AND seq = b.seq + ${BLOCK_RUNS} LIMIT 1) r
        WHERE t.after = 0 AND r.block_hashes IS NOT NULL
          AND r.seq < least($7, (SELECT min(seq) FROM branch WHERE seq > 0))
      ), outline AS MATERIALIZED (
        SELECT r.* FROM t, LATERAL (
          SELECT seq, id_hashes, ${BYTES} + coalesce(octet_length(native), 0) AS bytes,
            t.after > 0 OR seq >= $7 OR id_hashes IS NULL OR seq IN (SELECT seq FROM branch) AS wanted
          FROM ${runs} WHERE thread = t.id AND seq > greatest(t.after, (SELECT max(seq) FROM blocks)) OFFSET 0) r
      ), total AS MATERIALIZED (SELECT coalesce(sum(bytes), 0)::float8 AS bytes FROM outline WHERE wanted)
      SELECT t.id, t.after, total.bytes, r.*,
        CASE WHEN r.seq = t.last_seq THEN concat(
          (SELECT string_agg(hashes, '') FROM blocks), (SELECT string_agg(id_hashes, '') FROM outline WHERE NOT wanted)
        ) END AS omitted,
        CASE WHEN r.seq = t.last_seq THEN (
          SELECT json_agg(i ORDER BY i.seq, i.ordinal) FROM (
            SELECT ${INTERRUPT} FROM ${this.sql.prefix}agui_interrupts WHERE thread = t.id AND changed_by > t.after
              AND (t.after > 0 OR seq IN (SELECT seq FROM outline WHERE wanted))) i
        ) END AS interrupts
      FROM t CROSS JOIN total LEFT JOIN LATERAL (
        SELECT r.* FROM outline o, LATERAL (
          SELECT ${RUN}, r.native FROM ${runs} r WHERE thread = t.id AND seq = o.seq LIMIT 1) r
        WHERE o.wanted AND total.bytes <= $8::float8 OFFSET 0
      ) r ON true`;
    const values = [key.tenant, key.userId, key.threadId, known?.seq, known?.uid, known?.token, options.allFrom ?? 1];
    const rows = await this.readWithRoom<Row>(text, values, options.reserve);
    if (!rows.length) return undefined;
    const found = rows.filter((row) => row.seq !== null).sort((a, b) => a.seq - b.seq);
    const interrupts = JSON.parse(found.at(-1)?.interrupts ?? '[]') as InterruptFields[];
    const thread = { threadPk: rows[0].id, owner: ownerOf(key) };
    return {
      threadPk: rows[0].id,
      partial: rows[0].after > 0,
      runs: found.map((row) => toRun(row, thread, this.codec)),
      interrupts: interrupts.map((row) => toInterrupt(row, thread, this.codec)),
      omittedIds: found.at(-1)?.omitted ?? '',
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

  async branch(thread: ThreadRef, from: Position, messages = 2 ** 31 - 1, reserve?: Reserve): Promise<StoredRun[]> {
    // LIMIT keeps each step a lookup by key, whatever the planner believes about the thread's length.
    const step = (seq: string): string =>
      `SELECT seq, uid, lease, run_id, agent, status, cancel_reason, parent_seq, parent_cut, input, output, closing,
        message_count, ${BYTES} AS own_bytes FROM ${this.runs} WHERE thread = $1 AND seq = ${seq} LIMIT 1`;
    const rows = await this.readWithRoom<RunFields & Sized>(
      `WITH RECURSIVE branch AS (
        SELECT first.*, least($3, message_count) AS total, own_bytes::float8 AS bytes FROM (${step('$2')}) first
        UNION ALL
        SELECT parent.*, child.total + least(child.parent_cut, parent.message_count), child.bytes + parent.own_bytes
        FROM branch child, LATERAL (${step('child.parent_seq')}) parent
        WHERE child.total <= $4 AND child.bytes < ${BRANCH_BYTES}
      ) SELECT whole.bytes, ${RUN} FROM (SELECT coalesce(max(bytes), 0) AS bytes FROM branch) whole
      LEFT JOIN branch r ON whole.bytes <= $5::float8`,
      [thread.threadPk, from.seq, from.cut, messages],
      reserve,
    );
    const found = rows.filter((row) => row.seq !== null);
    return found.map((row) => toRun(row, thread, this.codec)).sort((a, b) => b.seq - a.seq);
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

  /** For a statement that gives only the size of its result if that is above its last value. */
  private async readWithRoom<Row extends Sized>(text: string, values: unknown[], reserve?: Reserve): Promise<Row[]> {
    const rows = await this.sql.query<Row>(text, [...values, reserve ? UNRESERVED_BYTES : Infinity]);
    if (!reserve || !rows.length || rows[0].bytes <= UNRESERVED_BYTES) return rows;
    await reserve(rows[0].bytes);
    return this.sql.query<Row>(text, [...values, Infinity]);
  }
}
