import type { ClosingEvent } from '../../protocol/stream-rules.js';
import type { JournalRead } from '../session.repository.js';
import type { RunRef } from '../stored.js';
import { Batch, type Columns } from './batch.js';
import type { Sql } from './sql.js';

const CHUNKS_PER_READ = 64;
const EXPIRY_BATCH = 1000;

const RUN: Columns<RunRef> = { thread: ['bigint', (run) => run.thread], seq: ['integer', (run) => run.seq] };

interface JournalRow {
  watched: boolean;
  closing: ClosingEvent | null;
  closed_at: number;
  last_event: number | null;
  events: string;
}

/** The statements that follow, stop and expire runs, on whichever replica they run. */
export class JournalQueries {
  private readonly watches: Batch<RunRef>;
  private readonly reads: Batch<RunRef & { after: number }, JournalRow>;

  constructor(private readonly sql: Sql) {
    const s = sql.prefix;
    // Apart from the read, which would hold these locks until a frozen replica had taken its large result.
    this.watches = new Batch(
      sql,
      RUN,
      `, unwatched AS (
        SELECT r.* FROM given g, LATERAL (
          SELECT thread, seq FROM ${s}agui_runs
          WHERE thread = g.thread AND seq = g.seq AND finished_at IS NULL AND NOT watched FOR NO KEY UPDATE SKIP LOCKED) r
      )
      UPDATE ${s}agui_runs r SET watched = true
      FROM unwatched u WHERE r.thread = u.thread AND r.seq = u.seq AND r.thread = ANY($1)`,
    );
    this.reads = new Batch<RunRef & { after: number }, JournalRow>(
      sql,
      { ...RUN, after: ['integer', (run) => run.after] },
      ` SELECT g.n, r.watched, r.closing, r.last_event AS closed_at, e.last_event, e.events FROM given g
      CROSS JOIN LATERAL (
        SELECT watched, closing, last_event FROM ${s}agui_runs WHERE thread = g.thread AND seq = g.seq LIMIT 1
      ) r
      LEFT JOIN LATERAL (
        SELECT last_event, events FROM ${s}agui_events
        WHERE thread = g.thread AND seq = g.seq AND last_event > g.after ORDER BY last_event LIMIT ${CHUNKS_PER_READ}
      ) e ON true`,
    );
  }

  async read({ thread, seq }: RunRef, after: number): Promise<JournalRead | undefined> {
    const rows = await this.reads.run({ thread, seq, after });
    if (!rows.length) return undefined;
    const chunks = rows
      .flatMap((row) => (row.last_event === null ? [] : { lastEvent: row.last_event, events: row.events.split('\n') }))
      .sort((a, b) => a.lastEvent - b.lastEvent);
    const [{ watched, closing, closed_at }] = rows;
    // If this fails, the reader polls, and its next read asks again.
    if (!watched && !closing) this.watches.run({ thread, seq }).catch(() => undefined);
    return { chunks, closing: closing ? { event: closing, lastEvent: closed_at } : undefined };
  }

  async requestStop({ thread, seq }: RunRef): Promise<boolean> {
    const rows = await this.sql.query(
      `UPDATE ${this.sql.prefix}agui_runs SET stop_requested = true
      WHERE thread = $1 AND seq = $2 AND finished_at IS NULL RETURNING seq`,
      [thread, seq],
    );
    return rows.length > 0;
  }

  async stopRequests(): Promise<string[]> {
    const rows = await this.sql.query<{ lease: string }>(
      `SELECT lease FROM ${this.sql.prefix}agui_runs WHERE status = 'running' AND stop_requested`,
    );
    return rows.map((row) => row.lease);
  }

  async expire(olderThanMs: number): Promise<boolean> {
    const s = this.sql.prefix;
    const rows = await this.sql.query(
      `DELETE FROM ${s}agui_events WHERE ctid = ANY(ARRAY(
        SELECT e.ctid FROM ${s}agui_events e
        WHERE (SELECT pg_try_advisory_xact_lock(hashtext($2))) AND created_at < now() - $1 * interval '1 millisecond'
          AND (SELECT finished_at FROM ${s}agui_runs WHERE thread = e.thread AND seq = e.seq) IS NOT NULL
        ORDER BY created_at LIMIT ${EXPIRY_BATCH} FOR UPDATE SKIP LOCKED
      )) RETURNING seq`,
      [olderThanMs, `${s}agui_events`],
    );
    return rows.length === EXPIRY_BATCH;
  }
}
