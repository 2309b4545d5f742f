import { setTimeout } from 'node:timers/promises';
import type { ClosingEvent } from '../../protocol/stream-rules.js';
import type { JournalRead, JournalStore } from '../journal.store.js';
import type { PayloadCodec } from '../payload-codec.js';
import type { JournalChunk, Lease, Reserve, RunRef } from '../stored.js';
import type { UsageRecord } from '../usage.store.js';
import { Batch, type Columns } from './batch.js';
import { BatchSize } from './batch-size.js';
import type { Database } from './database.js';
import { announceWrite, chunkColumns, heldRuns, insertChunks, journalIsWhole, LEASE, type Held } from './leases.js';
import { insertUsage, USAGE } from './usage-statement.js';

const WATCH_RETRY_MS = 10;
const CHUNKS_PER_READ = 64;
/** What one reader may take of a statement that it shares with others. */
const SHARED_READ_BYTES = 2 ** 17;
const LARGE_READ_BYTES = 2 ** 21;

const RUN: Columns<RunRef> = {
  thread: ['uuid', (run) => run.threadPk],
  seq: ['integer', (run) => run.seq],
  uid: ['uuid', (run) => run.uid],
};

type Write = { lease: Lease; chunk: JournalChunk; usage?: UsageRecord[] };
type Read = RunRef & { after: number; bytes: number };

interface JournalRow {
  watched: boolean;
  /** Only on the first row. */
  closing: string | null;
  closed_at: number;
  last_event: number | null;
  /** Null if the chunk is beyond the size that was asked for. */
  events: string | null;
  bytes: number | null;
}

export class PostgresJournalStore implements JournalStore {
  private readonly appends: Batch<Write, Held>;
  private readonly replacements: Batch<Write, Held>;
  private readonly watches: Batch<RunRef>;
  private readonly reads: Batch<Read, JournalRow>;
  private readonly expirySize = new BatchSize(1000);

  constructor(
    private readonly database: Database,
    private readonly codec: PayloadCodec,
  ) {
    const { sql } = database;
    const s = sql.prefix;
    const write = (step: string): Batch<Write, Held> =>
      new Batch<Write, Held>(
        sql,
        {
          ...LEASE,
          ...chunkColumns(codec),
          ...USAGE,
          confirmed_event: [
            'integer',
            ({ chunk }) => chunk.follows ?? chunk.lastEvent - (chunk.lines ?? chunk.events).length,
          ],
        },
        `, ${heldRuns(s, 'SHARE', journalIsWhole(s))}, ${step} SELECT n, watched FROM held`,
      );
    this.appends = write(`${insertChunks(s)}, ${insertUsage(s)}`);
    this.replacements = write(`replaced AS (
      UPDATE ${s}agui_events e SET events = g.events
      FROM held g WHERE e.thread = g.thread AND e.seq = g.seq AND e.last_event = g.chunk_end)`);
    // Apart from the read, which would hold these locks until a frozen replica had taken its large result.
    this.watches = new Batch(
      sql,
      RUN,
      `, unwatched AS (
        SELECT g.n, r.* FROM given g, LATERAL (
          SELECT thread, seq FROM ${s}agui_runs
          WHERE thread = g.thread AND seq = g.seq AND uid = g.uid AND finished_at IS NULL AND NOT watched
          FOR NO KEY UPDATE SKIP LOCKED) r
      )
      UPDATE ${s}agui_runs r SET watched = true
      FROM unwatched u WHERE r.thread = u.thread AND r.seq = u.seq AND r.thread = ANY($1) RETURNING u.n`,
    );
    // The runs of a deleted thread stay until they are purged, so the read asks for the thread too.
    this.reads = new Batch<Read, JournalRow>(
      sql,
      { ...RUN, after: ['integer', (read) => read.after], bytes: ['integer', (read) => read.bytes] },
      ` SELECT g.n, r.watched, r.last_event AS closed_at, e.last_event, e.bytes,
        CASE WHEN e.total IS NOT DISTINCT FROM e.bytes THEN r.closing END AS closing,
        CASE WHEN e.total <= g.bytes THEN e.events END AS events
      FROM given g
      CROSS JOIN LATERAL (SELECT FROM ${s}agui_threads WHERE id = g.thread LIMIT 1) t
      CROSS JOIN LATERAL (
        SELECT watched, closing, last_event FROM ${s}agui_runs
        WHERE thread = g.thread AND seq = g.seq AND uid = g.uid LIMIT 1
      ) r
      LEFT JOIN LATERAL (
        SELECT *, sum(bytes) OVER (ORDER BY last_event) AS total FROM (
          SELECT last_event, events, octet_length(events) AS bytes FROM ${s}agui_events
          WHERE thread = g.thread AND seq = g.seq AND last_event > g.after ORDER BY last_event LIMIT ${CHUNKS_PER_READ}
        ) chunks
      ) e ON true`,
    );
  }

  async append(lease: Lease, chunk: JournalChunk, usage?: UsageRecord[]): Promise<boolean> {
    return announceWrite(this.database.wakeups, lease, await this.appends.run({ lease, chunk, usage }));
  }

  async replace(lease: Lease, chunk: JournalChunk): Promise<boolean> {
    return (await this.replacements.run({ lease, chunk })).length > 0;
  }

  async read(run: RunRef, after: number, reserve?: Reserve): Promise<JournalRead | undefined> {
    const rows = await this.readRows({ ...run, after, bytes: SHARED_READ_BYTES }, reserve);
    if (!rows.length) return undefined;
    const chunks = rows.flatMap(({ last_event, events }) =>
      events === null ? [] : { lastEvent: last_event!, events: this.codec.decodeEvents(events, run) },
    );
    const [{ watched, closing, closed_at }] = rows;
    if (closing)
      return {
        chunks,
        closing: { event: this.codec.decodeJson<ClosingEvent>(closing, run, 'closing'), lastEvent: closed_at },
      };
    // If this fails, the reader polls, and its next read asks again.
    if (!watched) this.watch(run).catch(() => undefined);
    return { chunks };
  }

  onWake(listener: (threadPk: string) => void): void {
    this.database.wakeups.subscribe(listener);
  }

  expire(olderThanMs: number): Promise<boolean> {
    const { sql } = this.database;
    const s = sql.prefix;
    return this.expirySize.run(async (limit) => {
      const rows = await sql.queryUnprepared(
        `DELETE FROM ${s}agui_events WHERE ctid = ANY(ARRAY(
          SELECT e.ctid FROM ${s}agui_events e
          WHERE (SELECT pg_try_advisory_xact_lock(hashtext($2))) AND created_at < now() - $1 * interval '1 millisecond'
            AND (SELECT finished_at FROM ${s}agui_runs WHERE thread = e.thread AND seq = e.seq) IS NOT NULL
          ORDER BY created_at LIMIT $3 FOR UPDATE SKIP LOCKED
        )) RETURNING seq`,
        [olderThanMs, `${s}agui_events`, limit],
      );
      return rows.length === limit;
    });
  }

  /** Marks the run, so that its writes wake its followers, and tells its replica. */
  private async watch(run: RunRef): Promise<void> {
    let marked = await this.watches.run(run);
    // The statement skips a row that a write holds at that moment.
    if (!marked.length) marked = await setTimeout(WATCH_RETRY_MS).then(() => this.watches.run(run));
    if (marked.length) this.database.wakeups.send(run.threadPk);
  }

  /** In order. If even the first chunk is larger than the read allows, reads again in a statement of its own. */
  private async readRows(read: Read, reserve: Reserve | undefined): Promise<JournalRow[]> {
    const rows = await this.reads.run(read, read.bytes > SHARED_READ_BYTES);
    rows.sort((a, b) => a.last_event! - b.last_event!);
    const needed = rows[0]?.bytes ?? 0;
    if (needed <= read.bytes) return rows;
    const bytes = Math.max(needed, LARGE_READ_BYTES);
    await reserve?.(bytes);
    return this.readRows({ ...read, bytes }, undefined);
  }
}
