import { isRecord } from '../../protocol/json.js';
import type { PayloadCodec } from '../payload-codec.js';
import type { Answer } from '../stored-interrupt.js';
import type { OwnerFilter } from '../thread.store.js';
import { BatchSize } from './batch-size.js';
import type { Sql } from './sql.js';

interface DecidedInterrupt {
  thread: string;
  seq: number;
  ordinal: number;
  userId: string;
  answer: string;
}

/** Deletes approvals' records, and takes people out of them, in batches. */
export class ApprovalEraser {
  private readonly batchSize = new BatchSize(1000);
  private readonly table: string;

  constructor(
    private readonly sql: Sql,
    private readonly codec: PayloadCodec,
  ) {
    this.table = `${sql.prefix}agui_approvals`;
  }

  async erase({ tenant, userId }: OwnerFilter): Promise<void> {
    if (userId === undefined) {
      while (await this.some(`DELETE FROM ${this.table}`, 'tenant = $2', [tenant]));
      return;
    }
    const clear = (columns: string, where: string): Promise<boolean> =>
      this.some(`UPDATE ${this.table} SET ${columns}`, `tenant = $2 AND ${where} = $3`, [tenant, userId]);
    while (await clear("user_id = '', thread = NULL, request = NULL, reason = NULL, edited_args = NULL", 'user_id'));
    // Before the interrupts, since a run copies a decision from its record to its interrupt.
    while (await clear("decided_by = '', reason = NULL", 'decided_by'));
    while (await this.batchSize.run((limit) => this.clearInterrupts(tenant, userId, limit)));
  }

  expire(ageMs: number): Promise<boolean> {
    return this.some(`DELETE FROM ${this.table}`, "closed_at < now() - $2 * interval '1 millisecond'", [ageMs]);
  }

  /** Applies the change to a batch of the matching records. False if there were none. The values start at $2. */
  private some(change: string, where: string, values: unknown[]): Promise<boolean> {
    return this.batchSize.run(async (limit) => {
      const text = `${change} WHERE id = ANY(ARRAY(SELECT id FROM ${this.table} WHERE ${where} LIMIT $1)) RETURNING 1`;
      return (await this.sql.queryUnprepared(text, [limit, ...values])).length > 0;
    });
  }

  private async clearInterrupts(tenant: string, decidedBy: string, limit: number): Promise<boolean> {
    const { sql, codec } = this;
    const interrupts = `${sql.prefix}agui_interrupts`;
    const rows = await sql.queryUnprepared<DecidedInterrupt>(
      `SELECT i.thread, i.seq, i.ordinal, i.answer, t.user_id AS "userId"
      FROM ${interrupts} i JOIN ${sql.prefix}agui_threads t ON t.id = i.thread
      WHERE i.decided_by = $2 AND t.tenant = $1 AND i.answer IS NOT NULL LIMIT $3`,
      [tenant, decidedBy, limit],
    );
    if (!rows.length) return false;
    const cleared = rows.map(({ userId, answer, ...key }) => {
      const thread = { threadPk: key.thread, owner: { tenant, userId } };
      const { payload, ...rest } = codec.decodeJson<Answer>(answer, thread, 'answer');
      const kept: unknown = isRecord(payload) ? { ...payload, reason: undefined } : payload;
      return { ...key, answer: codec.encodeJson({ ...rest, payload: kept }, thread, 'answer') };
    });
    await sql.queryUnprepared(
      `UPDATE ${interrupts} i SET decided_by = '', answer = c.answer
      FROM json_populate_recordset(NULL::${interrupts}, $1) c
      WHERE i.thread = c.thread AND i.seq = c.seq AND i.ordinal = c.ordinal`,
      [JSON.stringify(cleared)],
    );
    return true;
  }
}
