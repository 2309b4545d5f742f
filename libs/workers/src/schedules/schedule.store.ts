import { Injectable } from '@nestjs/common';
import type { Sql } from '../../../../src/sessions/postgres/sql.js';
import { ScheduleEntity, type ScheduleRow } from '../../../../src/sessions/postgres/worker-entities.js';
import { ownerOf, type ThreadOwner, type ThreadRef } from '../../../../src/sessions/stored.js';
import { Jobs } from '../jobs/jobs.js';

/** A schedule belongs to no thread, so its own id binds its text. */
function refOf(row: Pick<ScheduleRow, 'id' | keyof ThreadOwner>): ThreadRef {
  return { threadPk: row.id, owner: ownerOf(row) };
}

/** The rows of schedules. Their `text` is encoded. */
@Injectable()
export class ScheduleStore {
  constructor(private readonly jobs: Jobs) {}

  textOf(row: ScheduleRow): string {
    return this.jobs.codec.decode(row.text, refOf(row), 'schedule');
  }

  /** False if the owner already has `limit` schedules. */
  add(row: Omit<ScheduleRow, 'createdAt'>, limit: number): Promise<boolean> {
    const { database, codec } = this.jobs;
    const table = `${database.sql.prefix}agui_schedules`;
    const text = codec.encode(row.text, refOf(row), 'schedule');
    return database.sql.transaction(async (tx) => {
      await tx.query('SELECT pg_advisory_xact_lock(hashtext($1))', [JSON.stringify([table, row.tenant, row.userId])]);
      const added = await tx.query(
        `INSERT INTO ${table} (id, tenant, user_id, agent, thread_id, cron, time_zone, text, next_at)
        SELECT $1, $2, $3, $4, $5, $6, $7, $8, $9
        WHERE (SELECT count(*) FROM ${table} WHERE tenant = $2 AND user_id = $3) < $10 RETURNING id`,
        [row.id, row.tenant, row.userId, row.agent, row.threadId, row.cron, row.timeZone, text, row.nextAt, limit],
      );
      return added.length > 0;
    });
  }

  list(owner: ThreadOwner): Promise<ScheduleRow[]> {
    return this.jobs.database.entities.find(ScheduleEntity, { where: owner, order: { createdAt: 'ASC', id: 'ASC' } });
  }

  find(owner: ThreadOwner, id: string): Promise<ScheduleRow | null> {
    return this.jobs.database.entities.findOneBy(ScheduleEntity, { ...owner, id });
  }

  async delete(id: string): Promise<void> {
    await this.jobs.database.entities.delete(ScheduleEntity, { id });
  }

  /** Locks the schedule that has been due the longest, unless another replica has it. */
  async lockDue(tx: Sql, except: string[]): Promise<(ScheduleRow & { now: Date }) | undefined> {
    const [row] = await tx.query<ScheduleRow & { now: Date }>(
      `SELECT id, tenant, user_id AS "userId", agent, thread_id AS "threadId", cron, time_zone AS "timeZone", text,
        next_at AS "nextAt", created_at AS "createdAt", now()
      FROM ${tx.prefix}agui_schedules WHERE next_at <= now() AND id <> ALL($1) ORDER BY next_at LIMIT 1 FOR UPDATE SKIP LOCKED`,
      [except],
    );
    return row;
  }

  async hasDue(): Promise<boolean> {
    const { sql } = this.jobs.database;
    return (
      (await sql.query(`SELECT FROM ${sql.prefix}agui_schedules WHERE next_at <= now() ORDER BY next_at LIMIT 1`))
        .length > 0
    );
  }

  /** Null pauses it. */
  async setNext(id: string, nextAt: Date | null, sql: Sql = this.jobs.database.sql): Promise<void> {
    await sql.query(`UPDATE ${sql.prefix}agui_schedules SET next_at = $2 WHERE id = $1`, [id, nextAt]);
  }
}
