import { AsyncResource } from 'node:async_hooks';
import { EventType } from '@ag-ui/core';
import { Injectable } from '@nestjs/common';
import type { ClosingEvent } from '../../../../src/protocol/stream-rules.js';
import type { RunRow } from '../../../../src/sessions/postgres/entities.js';
import { toEnding } from '../../../../src/sessions/postgres/rows.js';
import { TO_ANNOUNCE } from '../../../../src/sessions/postgres/worker-entities.js';
import type { ThreadKey, ThreadOwner } from '../../../../src/sessions/stored.js';
import { Coalesced } from '../jobs/coalesced.js';
import { Jobs, type JobData } from '../jobs/jobs.js';
import { endingOf } from '../runs/queued-run.store.js';
import { EndingHandlers } from './ending-handlers.js';
import type { AguiRunEnded } from './run-ended.decorator.js';

const ENDINGS_PER_RELAY = 500;
/** Runs that end within this time share a relay. */
const LINGER_MS = 20;

type Ending = Omit<JobData['endings'], 'handler'>;
type EndingRow = ThreadKey & Pick<RunRow, 'agent' | 'status' | 'cancelReason'> & { runId: string; closing: string };

/** A run's commit only flags its row. This turns the flags into jobs, and reads what a job's handler is told. */
@Injectable()
export class EndingStore {
  readonly relay = new Coalesced('Announcing ended runs', () => this.relayBatch());
  private lingers = false;

  constructor(
    private readonly jobs: Jobs,
    private readonly handlers: EndingHandlers,
  ) {}

  /** Bound, since a request calls it. A sweep makes up for one that a shutdown cuts off. */
  readonly relaySoon = AsyncResource.bind((): void => {
    if (this.lingers) return;
    this.lingers = true;
    setTimeout(() => {
      this.lingers = false;
      this.relay.run();
    }, LINGER_MS).unref();
  });

  /** Nothing if the thread has been deleted since. */
  async read({
    thread,
    seq,
    uid,
    queued,
  }: Ending): Promise<(Omit<AguiRunEnded, 'user'> & { owner: ThreadOwner }) | undefined> {
    const { codec, database } = this.jobs;
    const s = database.sql.prefix;
    const [row] = await database.sql.query<EndingRow>(
      `SELECT t.tenant, t.user_id AS "userId", t.thread_id AS "threadId", r.run_id AS "runId", r.agent, r.status, r.closing,
        ${queued ? 'NULL' : 'r.cancel_reason'} AS "cancelReason"
      FROM ${s}${queued ? 'agui_queued_runs' : 'agui_runs'} r JOIN ${s}agui_threads t ON t.id = r.thread
      WHERE r.thread = $1 AND r.seq = $2 AND r.uid = $3 AND r.closing IS NOT NULL`,
      [thread, seq, uid],
    );
    if (!row) return undefined;
    const { tenant, userId, threadId, runId, agent } = row;
    const ref = { threadPk: thread, owner: { tenant, userId } };
    const closing = codec.decodeJson<ClosingEvent>(row.closing, ref, 'closing');
    const finished = closing.type === EventType.RUN_FINISHED ? closing : undefined;
    return {
      id: uid,
      owner: ref.owner,
      threadId,
      runId,
      agent,
      ...(queued ? endingOf(closing) : toEnding(row, ref, codec)),
      interrupts: finished?.outcome?.type === 'interrupt' ? finished.outcome.interrupts : [],
      result: finished?.result as unknown,
    };
  }

  private async relayBatch(): Promise<boolean> {
    const { sql } = this.jobs.database;
    const tables = ['agui_runs', 'agui_queued_runs'].map((table) => sql.prefix + table);
    const flagged = tables.map((table) => `(SELECT FROM ${table} WHERE ${TO_ANNOUNCE} LIMIT 1)`);
    if (!(await sql.query(flagged.join(' UNION ALL '))).length) return false;

    const take = (table: string): string => `UPDATE ${table} SET announce = false WHERE ctid = ANY(ARRAY(
      SELECT ctid FROM ${table} WHERE ${TO_ANNOUNCE} ORDER BY finished_at LIMIT ${ENDINGS_PER_RELAY} FOR NO KEY UPDATE SKIP LOCKED
    )) RETURNING thread, seq::text, uid`;
    const count = await sql.transaction(async (tx) => {
      const endings = await tx.query<Ending>(
        `WITH begun AS (${take(tables[0])}), queued AS (${take(tables[1])})
        SELECT *, false AS queued FROM begun UNION ALL SELECT *, true FROM queued`,
      );
      const jobs = endings.flatMap((ending) =>
        this.handlers.names.map((handler) => ({ data: { ...ending, handler } })),
      );
      await this.jobs.send('endings', jobs, tx);
      return endings.length;
    });
    this.jobs.wake('endings');
    return count >= ENDINGS_PER_RELAY;
  }
}
