import type { ClosingEvent } from '../../protocol/stream-rules.js';
import type { RunStatus, RunSummary } from '../../protocol/views.js';
import type { StoredThread, ThreadFilter } from '../session.repository.js';
import type { Position, RunEnding, RunOpening, RunRef, StoredRun, ThreadKey, ThreadOwner } from '../stored.js';
import type { Sql } from './sql.js';

interface ThreadRow {
  id: string;
  thread_id: string;
  title: string | null;
  agent: string;
  archived: boolean;
  last_seq: number;
  created_at: Date;
  updated_at: Date;
}

interface RunRow {
  seq: number;
  run_id: string | null;
  agent: string;
  status: RunStatus;
  parent_seq: number | null;
  parent_cut: number | null;
  opening: string;
  ending: string | null;
  native?: string | null;
}

// Prepared statements name their columns, so that a newer schema can add some under a running replica.
const THREAD = 'id, thread_id, title, agent, archived, last_seq, created_at, updated_at';
const RUN = 'r.seq, r.run_id, r.agent, r.status, r.parent_seq, r.parent_cut, r.opening::text, r.ending::text';
const BY_KEY = 'tenant = $1 AND user_id = $2 AND thread_id = $3';

function keyValues(key: ThreadKey): string[] {
  return [key.tenant, key.userId, key.threadId];
}

function toThread(row: ThreadRow): StoredThread {
  return {
    thread: row.id,
    lastSeq: row.last_seq,
    threadId: row.thread_id,
    title: row.title ?? '',
    agent: row.agent,
    archived: row.archived,
    createdAt: row.created_at.toISOString(),
    updatedAt: row.updated_at.toISOString(),
  };
}

function toRun(row: RunRow): StoredRun {
  return {
    seq: row.seq,
    runId: row.run_id ?? undefined,
    agent: row.agent,
    status: row.status,
    parent: row.parent_seq === null ? undefined : { seq: row.parent_seq, cut: row.parent_cut ?? undefined },
    opening: JSON.parse(row.opening) as RunOpening,
    ending: row.ending === null ? undefined : (JSON.parse(row.ending) as RunEnding),
    native: row.native ?? undefined,
    weight: row.opening.length + (row.ending?.length ?? 0) + (row.native?.length ?? 0),
  };
}

/** The statements behind the thread routes, and the read of a thread's history. */
export class ThreadQueries {
  private readonly threads: string;
  private readonly runs: string;

  constructor(private readonly sql: Sql) {
    this.threads = `${sql.prefix}agui_threads`;
    this.runs = `${sql.prefix}agui_runs`;
  }

  async loadRuns(key: ThreadKey, known?: RunRef): Promise<{ thread: string; runs: StoredRun[] } | undefined> {
    const rows = await this.sql.query<RunRow & { id: string }>(
      `SELECT t.id, ${RUN}, r.native::text FROM ${this.threads} t
      LEFT JOIN ${this.runs} r ON r.thread = t.id AND r.seq > CASE WHEN t.id = $4 THEN $5 ELSE 0 END
      WHERE ${BY_KEY}`,
      [...keyValues(key), known?.thread, known?.seq],
    );
    if (!rows.length) return undefined;
    const runs = rows.filter((row) => row.seq !== null).map(toRun);
    return { thread: rows[0].id, runs: runs.sort((a, b) => a.seq - b.seq) };
  }

  async findThread(key: ThreadKey): Promise<StoredThread | undefined> {
    const rows = await this.sql.query<ThreadRow>(
      `SELECT ${THREAD} FROM ${this.threads} WHERE ${BY_KEY}`,
      keyValues(key),
    );
    return rows.map(toThread)[0];
  }

  async listThreads(owner: ThreadOwner, { agent, archived, limit, before }: ThreadFilter): Promise<StoredThread[]> {
    const rows = await this.sql.query<ThreadRow>(
      `SELECT t.* FROM unnest($3::boolean[]) AS wanted, LATERAL (
        SELECT ${THREAD} FROM ${this.threads}
        WHERE tenant = $1 AND user_id = $2 AND archived = wanted AND (updated_at, id) < ($4::timestamptz, $5::bigint)
          AND ($6::text IS NULL OR agent = $6)
        ORDER BY updated_at DESC, id DESC LIMIT $7
      ) t ORDER BY updated_at DESC, id DESC LIMIT $7`,
      [owner.tenant, owner.userId, archived, before?.updatedAt ?? 'infinity', before?.thread ?? 0, agent, limit],
    );
    return rows.map(toThread);
  }

  async updateThread(
    key: ThreadKey,
    changes: { title?: string; archived?: boolean },
  ): Promise<StoredThread | undefined> {
    const rows = await this.sql.query<ThreadRow>(
      `UPDATE ${this.threads} SET title = coalesce($4, title), archived = coalesce($5, archived)
      WHERE ${BY_KEY} RETURNING ${THREAD}`,
      [...keyValues(key), changes.title, changes.archived],
    );
    return rows.map(toThread)[0];
  }

  async deleteThread(key: ThreadKey): Promise<boolean> {
    const rows = await this.sql.query(`DELETE FROM ${this.threads} WHERE ${BY_KEY} RETURNING id`, keyValues(key));
    return rows.length > 0;
  }

  async readBranch(thread: string, from: Position, messages = 2 ** 31 - 1): Promise<StoredRun[]> {
    // LIMIT keeps each step a lookup by key, whatever the planner believes about the thread's length.
    const step = (seq: string): string =>
      `SELECT seq, run_id, agent, status, parent_seq, parent_cut, opening, ending, size
      FROM ${this.runs} WHERE thread = $1 AND seq = ${seq} LIMIT 1`;
    const rows = await this.sql.query<RunRow>(
      `WITH RECURSIVE branch AS (
        SELECT first.*, least($3, size) AS total FROM (${step('$2')}) first
        UNION ALL
        SELECT parent.*, child.total + least(child.parent_cut, parent.size)
        FROM branch child, LATERAL (${step('child.parent_seq')}) parent WHERE child.total <= $4
      ) SELECT ${RUN} FROM branch r`,
      [thread, from.seq, from.cut, messages],
    );
    return rows.map(toRun).sort((a, b) => b.seq - a.seq);
  }

  async findRun(key: ThreadKey, runId?: string): Promise<(RunRef & { running: boolean }) | undefined> {
    const [run] = await this.sql.query<RunRef & { running: boolean }>(
      `SELECT thread, seq, status = 'running' AS running FROM ${this.runs}
      WHERE thread = (SELECT id FROM ${this.threads} WHERE ${BY_KEY}) AND ($4::text IS NULL OR run_id = $4)
      ORDER BY seq DESC LIMIT 1`,
      [...keyValues(key), runId],
    );
    return run;
  }

  async listRuns(thread: string): Promise<RunSummary[]> {
    type Row = RunRow & { closing: ClosingEvent | null; started_at: Date; finished_at: Date | null };
    const rows = await this.sql.query<Row>(
      `SELECT seq, run_id, agent, status, parent_seq, closing, started_at, finished_at
      FROM ${this.runs} WHERE thread = $1 ORDER BY seq`,
      [thread],
    );
    // An entry that only changes the state stands for the run before it.
    const runIds = new Map<number | null, string | undefined>();
    return rows.flatMap((row) => {
      const previousRunId = runIds.get(row.parent_seq);
      runIds.set(row.seq, row.run_id ?? previousRunId);
      if (row.run_id === null) return [];
      const times = { startedAt: row.started_at.toISOString(), finishedAt: row.finished_at?.toISOString() };
      return {
        runId: row.run_id,
        previousRunId,
        agent: row.agent,
        status: row.status,
        usage: row.closing?.usage ?? [],
        ...times,
      };
    });
  }
}
