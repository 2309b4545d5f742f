import type { TokenUsage } from '@ag-ui/core';
import type { AbandonedRun, EndedRun, NewRun } from '../session.repository.js';
import type { JournalChunk, Lease, StoredState } from '../stored.js';
import { Batch, type Columns } from './batch.js';
import type { Sql } from './sql.js';

interface Held {
  watched: boolean;
}

const LEASE: Columns<{ lease: Lease }> = {
  thread: ['bigint', ({ lease }) => lease.thread],
  seq: ['integer', ({ lease }) => lease.seq],
  lease: ['uuid', ({ lease }) => lease.token],
};

const CHUNK: Columns<{ chunk?: JournalChunk }> = {
  chunk_end: ['integer', ({ chunk }) => chunk?.lastEvent],
  events: ['payload', ({ chunk }) => chunk?.events.join('\n')],
};

const STATE: Columns<{ state?: StoredState }> = {
  state_key: ['text', ({ state }) => state?.key],
  state: ['payload', ({ state }) => state?.json],
};

function tokens(count: (usage: TokenUsage) => number | undefined): Columns<EndedRun>[string] {
  // Capped, so that a remote agent's absurd count cannot make the run impossible to store.
  const sum = (usage: TokenUsage[]): number => usage.reduce((total, entry) => total + (count(entry) ?? 0), 0);
  return ['bigint', ({ closing: { event } }) => event.usage && Math.min(sum(event.usage), 2 ** 40)];
}

/** The statements that write runs. Each is one round trip and one commit, shared by the runs that need it. */
export class RunWriter {
  readonly begin: Batch<NewRun, { thread: string }>;
  readonly append: Batch<{ lease: Lease; chunk: JournalChunk }, Held>;
  readonly renew: Batch<{ lease: Lease }>;
  readonly finish: Batch<EndedRun, Held>;
  private readonly expiry: string;

  constructor(
    private readonly sql: Sql,
    leaseMs: number,
  ) {
    const s = sql.prefix;
    const expiry = (this.expiry = `now() + interval '${leaseMs} milliseconds'`);
    // The lateral lookup locks the runs in key order, and passes over those whose lease is lost.
    const held = (lock: string): string => `held AS (
      SELECT g.*, r.watched FROM (SELECT * FROM given ORDER BY thread) g, LATERAL (
        SELECT watched FROM ${s}agui_runs
        WHERE thread = g.thread AND seq = g.seq AND lease = g.lease AND lease_expires_at > now() FOR ${lock}
      ) r)`;
    const journal = `journal AS (
      INSERT INTO ${s}agui_events (thread, seq, last_event, events)
      SELECT thread, seq, chunk_end, events FROM held WHERE events IS NOT NULL ON CONFLICT DO NOTHING)`;
    const state = `state AS (
      INSERT INTO ${s}agui_states (thread, key, seq, value)
      SELECT thread, state_key, seq, state::json FROM held WHERE state IS NOT NULL ON CONFLICT DO NOTHING)`;

    // The run was planned against the thread as its replica knew it; last_seq proves that nothing came since.
    this.begin = new Batch<NewRun, { thread: string }>(
      sql,
      {
        known: ['bigint', (run) => run.thread],
        tenant: ['text', (run) => run.key.tenant],
        user_id: ['text', (run) => run.key.userId],
        thread_id: ['text', (run) => run.key.threadId],
        seq: ['integer', (run) => run.seq],
        lease: ['uuid', (run) => run.token],
        run_id: ['text', (run) => run.runId],
        agent: ['text', (run) => run.agent],
        title: ['text', (run) => run.title],
        parent_seq: ['integer', (run) => run.parent?.seq],
        parent_cut: ['integer', (run) => run.parent?.cut],
        size: ['integer', (run) => run.opening.input.length],
        opening: ['payload', (run) => JSON.stringify(run.opening)],
        ...STATE,
      },
      `, created AS (
        INSERT INTO ${s}agui_threads (tenant, user_id, thread_id, title, agent, last_seq)
        SELECT tenant, user_id, thread_id, title, agent, seq FROM given WHERE known IS NULL
        ORDER BY tenant, user_id, thread_id ON CONFLICT DO NOTHING RETURNING id, tenant, user_id, thread_id
      ), locked AS (
        SELECT g.* FROM (SELECT * FROM given WHERE known IS NOT NULL ORDER BY known) g, LATERAL (
          SELECT FROM ${s}agui_threads WHERE id = g.known AND last_seq = g.seq - 1 FOR NO KEY UPDATE) t
      ), advanced AS (
        UPDATE ${s}agui_threads t
        SET last_seq = g.seq, agent = g.agent, title = coalesce(t.title, g.title), updated_at = now()
        FROM locked g WHERE t.id = g.known
      ), held AS (
        SELECT g.*, c.id AS thread FROM given g JOIN created c USING (tenant, user_id, thread_id) WHERE known IS NULL
        UNION ALL SELECT *, known FROM locked
      ), run AS (
        INSERT INTO ${s}agui_runs
          (thread, seq, run_id, agent, parent_seq, parent_cut, size, opening, lease, status, lease_expires_at)
        SELECT thread, seq, run_id, agent, parent_seq, parent_cut, size, opening::json, lease,
          CASE WHEN run_id IS NULL THEN 'completed' ELSE 'running' END,
          CASE WHEN run_id IS NOT NULL THEN ${expiry} END
        FROM held
      ), ${state}
      SELECT n, thread FROM held`,
    );

    this.append = new Batch<{ lease: Lease; chunk: JournalChunk }, Held>(
      sql,
      { ...LEASE, ...CHUNK },
      `, ${held('SHARE')}, ${journal} SELECT n, watched FROM held`,
    );

    this.renew = new Batch(
      sql,
      LEASE,
      `, ${held('NO KEY UPDATE')}
      UPDATE ${s}agui_runs r SET lease_expires_at = ${expiry}
      FROM held g WHERE r.thread = g.thread AND r.seq = g.seq RETURNING g.n`,
    );

    this.finish = new Batch<EndedRun, Held>(
      sql,
      {
        ...LEASE,
        ...CHUNK,
        ...STATE,
        status: ['text', (run) => run.status],
        size: ['integer', (run) => run.ending.output.length],
        ending: ['payload', (run) => JSON.stringify(run.ending)],
        native: ['payload', (run) => run.native],
        closing: ['payload', (run) => JSON.stringify(run.closing.event)],
        last_event: ['integer', (run) => run.closing.lastEvent],
        input_tokens: tokens((usage) => usage.inputTokens),
        output_tokens: tokens((usage) => usage.outputTokens),
        total_tokens: tokens((usage) => usage.totalTokens ?? (usage.inputTokens ?? 0) + (usage.outputTokens ?? 0)),
      },
      `, ${held('NO KEY UPDATE')}, ${journal}, ${state}, ended AS (
        UPDATE ${s}agui_runs r
        SET status = g.status, size = r.size + g.size, ending = g.ending::json, native = g.native::json,
          closing = g.closing::json, last_event = g.last_event, lease_expires_at = NULL, finished_at = now()
        FROM held g WHERE r.thread = g.thread AND r.seq = g.seq
        RETURNING r.thread, r.agent, g.input_tokens, g.output_tokens, g.total_tokens
      ), counted AS (
        INSERT INTO ${s}agui_usage (tenant, user_id, agent, input_tokens, output_tokens, total_tokens)
        SELECT t.tenant, t.user_id, e.agent, e.input_tokens, e.output_tokens, e.total_tokens FROM ended e,
          LATERAL (SELECT tenant, user_id FROM ${s}agui_threads WHERE id = e.thread LIMIT 1) t
        WHERE e.total_tokens IS NOT NULL
      )
      SELECT n, watched FROM held`,
    );
  }

  async wasFinished({ thread, seq, token }: Lease): Promise<boolean> {
    const rows = await this.sql.query(
      `SELECT FROM ${this.sql.prefix}agui_runs WHERE thread = $1 AND seq = $2 AND lease = $3 AND finished_at IS NOT NULL`,
      [thread, seq, token],
    );
    return rows.length > 0;
  }

  async putRecords({ thread, seq, token }: Lease, entries: [string, string | null][]): Promise<boolean> {
    const s = this.sql.prefix;
    const latest = new Map(entries);
    const rows = await this.sql.query(
      `WITH held AS (
        SELECT FROM ${s}agui_runs WHERE thread = $1 AND seq = $2 AND lease = $3 AND lease_expires_at > now() FOR SHARE
      ), given AS (SELECT g.* FROM held, unnest($4::text[], $5::text[]) AS g(key, value)
      ), removed AS (
        DELETE FROM ${s}agui_records WHERE thread = $1 AND key = ANY(ARRAY(SELECT key FROM given WHERE value IS NULL))
      ), written AS (
        INSERT INTO ${s}agui_records (thread, key, seq, value) SELECT $1, key, $2, value FROM given WHERE value IS NOT NULL
        ON CONFLICT (thread, key) DO UPDATE SET value = excluded.value
      ) SELECT FROM held`,
      [thread, seq, token, [...latest.keys()], [...latest.values()]],
    );
    return rows.length > 0;
  }

  async claimAbandoned(): Promise<AbandonedRun[]> {
    const s = this.sql.prefix;
    const rows = await this.sql.query<Lease & Omit<AbandonedRun, 'lease'>>(
      `WITH abandoned AS (
        SELECT thread, seq FROM ${s}agui_runs WHERE status = 'running' AND lease_expires_at <= now()
        LIMIT 200 FOR NO KEY UPDATE SKIP LOCKED
      ) UPDATE ${s}agui_runs r SET lease = gen_random_uuid(), lease_expires_at = ${this.expiry}
      FROM abandoned a WHERE r.thread = a.thread AND r.seq = a.seq
      RETURNING r.thread, r.seq, r.lease AS token, r.opening, r.run_id AS "runId",
        (SELECT thread_id FROM ${s}agui_threads WHERE id = r.thread) AS "threadId"`,
    );
    return rows.map(({ thread, seq, token, ...run }) => ({ ...run, lease: { thread, seq, token } }));
  }
}
