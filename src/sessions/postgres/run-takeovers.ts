import { isUndecryptable } from '../../encryption/errors.js';
import type { Checkpoint, DurableCommand } from '../durable.js';
import type { PayloadCodec } from '../payload-codec.js';
import type { AbandonedRun, AdoptedRun, StopReason } from '../run.store.js';
import type { Lease, RunInput, RunRef, ThreadKey } from '../stored.js';
import type { Sql } from './sql.js';

const RUNS_PER_CLAIM = 200;
const BYTES_PER_CLAIM = 8 * 2 ** 20;

/** Picks the runs that nobody holds. */
export const IS_ABANDONED = "status = 'running' AND lease_expires_at <= now()";
/** Picks those of them that a worker continues. */
export const CAN_CONTINUE = 'command IS NOT NULL AND cancel_reason IS NULL';

interface TakenRow extends Omit<Lease, 'owner'>, Pick<AbandonedRun, 'runId' | 'lastEvent' | 'journalBytes'> {
  thread: string;
  input: string;
  checkpoint: string | null;
  attempts: number | null;
  stopReason: StopReason | null;
}

/** The statements that give a run whose lease has run out to this replica. */
export class RunTakeovers {
  private readonly newLease: string;
  private readonly taken: string;

  constructor(
    private readonly sql: Sql,
    private readonly codec: PayloadCodec,
    expiry: string,
  ) {
    const s = sql.prefix;
    const events = `FROM ${s}agui_events WHERE thread = r.thread AND seq = r.seq`;
    this.newLease = `lease = gen_random_uuid(), lease_expires_at = ${expiry}`;
    this.taken = `r.thread AS "threadPk", r.seq, r.uid, r.lease AS token, r.input, r.run_id AS "runId", r.checkpoint,
      CASE WHEN r.command IS NOT NULL THEN r.attempts END AS attempts,
      CASE WHEN r.command IS NOT NULL THEN r.cancel_reason END AS "stopReason",
      (SELECT json_build_object('tenant', tenant, 'userId', user_id, 'threadId', thread_id)
        FROM ${s}agui_threads WHERE id = r.thread) AS thread,
      (SELECT coalesce(max(last_event), 0) ${events}) AS "lastEvent",
      (SELECT coalesce(sum(octet_length(events)), 0)::float8 ${events}) AS "journalBytes"`;
  }

  async claimAbandoned(): Promise<AbandonedRun[]> {
    const runs = `${this.sql.prefix}agui_runs`;
    const rows = await this.sql.query<TakenRow>(
      `WITH abandoned AS (
        SELECT thread, seq, octet_length(input) + coalesce(octet_length(checkpoint), 0) AS bytes FROM ${runs}
        WHERE ${IS_ABANDONED} AND NOT (${CAN_CONTINUE}) LIMIT ${RUNS_PER_CLAIM} FOR NO KEY UPDATE SKIP LOCKED
      ), counted AS (
        SELECT *, sum(bytes) OVER (ROWS UNBOUNDED PRECEDING) - bytes AS bytes_before FROM abandoned
      ) UPDATE ${runs} r SET ${this.newLease}
      FROM counted a WHERE r.thread = a.thread AND r.seq = a.seq AND a.bytes_before < ${BYTES_PER_CLAIM}
      RETURNING ${this.taken}`,
    );
    return rows.flatMap((row) => {
      try {
        return this.toRun(row);
      } catch (error) {
        if (isUndecryptable(error)) return [];
        throw error;
      }
    });
  }

  async adopt({ threadPk, seq, uid }: RunRef, attempts: number, continues: boolean): Promise<AdoptedRun | undefined> {
    const [row] = await this.sql.query<TakenRow & { agent: string; attempts: number; command: string }>(
      `UPDATE ${this.sql.prefix}agui_runs r SET ${this.newLease}, attempts = attempts + $5
      WHERE thread = $1 AND seq = $2 AND uid = $3 AND attempts = $4 AND ${IS_ABANDONED} AND ${CAN_CONTINUE}
      RETURNING ${this.taken}, r.agent, r.command`,
      [threadPk, seq, uid, attempts, continues ? 1 : 0],
    );
    if (!row) return undefined;
    const run = this.toRun(row);
    const command = this.codec.decodeJson<DurableCommand>(row.command, run.lease, 'command');
    return { ...run, agent: row.agent, attempts: row.attempts, command };
  }

  private toRun(row: TakenRow): AbandonedRun {
    const { threadPk, seq, uid, token, runId, lastEvent, journalBytes, checkpoint } = row;
    const { threadId, ...owner } = JSON.parse(row.thread) as ThreadKey;
    const lease = { threadPk, seq, uid, token, owner };
    return {
      lease,
      threadId,
      runId,
      lastEvent,
      journalBytes,
      input: this.codec.decodeJson<RunInput>(row.input, lease, 'input'),
      checkpoint: checkpoint === null ? undefined : this.codec.decodeJson<Checkpoint>(checkpoint, lease, 'checkpoint'),
      attempts: row.attempts ?? undefined,
      stopReason: row.stopReason ?? undefined,
    };
  }
}
