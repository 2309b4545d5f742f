import { randomUUID } from 'node:crypto';
import { EventType } from '@ag-ui/core';
import { Injectable } from '@nestjs/common';
import { IsNull, Not } from 'typeorm';
import { v7 as timeOrderedUuid } from 'uuid';
import type { ClosingEvent } from '../../../../src/protocol/stream-rules.js';
import type { CancelReason, QueueHealth, RunEnding, RunSummary } from '../../../../src/protocol/views.js';
import type { QueuedRunRef } from '../../../../src/runs/command/job-queue.js';
import type { RunCommand } from '../../../../src/runs/command/run-command.js';
import type { PayloadCodec } from '../../../../src/sessions/payload-codec.js';
import type { Sql } from '../../../../src/sessions/postgres/sql.js';
import { QueuedRunEntity } from '../../../../src/sessions/postgres/worker-entities.js';
import { ownerOf, type RunInput, type ThreadKey, type ThreadRef } from '../../../../src/sessions/stored.js';
import { Jobs } from '../jobs/jobs.js';

/** What a queued run keeps until it begins. The state is in the input, so it is not kept twice. */
export type QueuedCommand = Pick<RunCommand, 'actor' | 'input' | 'fullTranscript'> & { basePath: string };

/** The run that is next on its thread. */
export interface DueRun extends ThreadRef {
  key: ThreadKey;
  uid: string;
  runId: string;
  agent: string;
  /** Another run is in progress on the thread. */
  isBusy: boolean;
}

const BY_KEY = 'tenant = $1 AND user_id = $2 AND thread_id = $3';
const IS_DUE = "status = 'queued' AND due_at <= now()";

const keyValues = ({ tenant, userId, threadId }: ThreadKey): string[] => [tenant, userId, threadId];

/** The rows of queued runs. */
@Injectable()
export class QueuedRunStore {
  private readonly sql: Sql;
  private readonly codec: PayloadCodec;
  private readonly queued: string;
  private readonly threads: string;
  private readonly runs: string;

  constructor(private readonly jobs: Jobs) {
    this.sql = jobs.database.sql;
    this.codec = jobs.codec;
    [this.queued, this.threads, this.runs] = ['queued_runs', 'threads', 'runs'].map(
      (name) => `${this.sql.prefix}agui_${name}`,
    );
  }

  /** Locks the thread for the transaction. A new one gets an empty first entry, as every thread needs a head. */
  async lockThread(tx: Sql, { key, agent }: RunCommand, title: string | undefined): Promise<ThreadRef> {
    const fresh = { threadPk: timeOrderedUuid(), owner: ownerOf(key) };
    const input: RunInput = { requestDigest: '', messages: [] };
    const [{ id }] = await tx.query<{ id: string }>(
      `WITH thread AS (
        INSERT INTO ${this.threads} (tenant, user_id, thread_id, id, head_uid, agent, title, last_seq)
        VALUES ($1, $2, $3, $4, $5, $6, $7, 1)
        ON CONFLICT (tenant, user_id, thread_id) DO UPDATE SET updated_at = now() RETURNING id
      ), entry AS (
        INSERT INTO ${this.runs} (thread, seq, uid, agent, status, message_count, id_hashes, input, lease)
        SELECT id, 1, $5, $6, 'completed', 0, '', $8, gen_random_uuid() FROM thread WHERE id = $4
      ) SELECT id FROM thread`,
      [
        ...keyValues(key),
        fresh.threadPk,
        randomUUID(),
        agent,
        this.codec.encode(title, fresh, 'title'),
        this.codec.encodeJson(input, fresh, 'input'),
      ],
    );
    return { threadPk: id, owner: fresh.owner };
  }

  /** The thread's runs with this id, queued or begun, each with the digest of its request. */
  async withId(tx: Sql, thread: ThreadRef, runId: string): Promise<{ requestDigest: string; waits: boolean }[]> {
    const rows = await tx.query<{ payload: string; begun: boolean; waits: boolean }>(
      `SELECT digest AS payload, false AS begun, status = 'queued' AS waits FROM ${this.queued} WHERE thread = $1 AND run_id = $2
      UNION ALL SELECT input, true, false FROM ${this.runs} WHERE thread = $1 AND run_id = $2`,
      [thread.threadPk, runId],
    );
    return rows.map(({ payload, begun, waits }) => ({
      waits,
      requestDigest: begun
        ? this.codec.decodeJson<RunInput>(payload, thread, 'input').requestDigest
        : this.codec.decode(payload, thread, 'command'),
    }));
  }

  /** Returns the run's `uid`. */
  async insert(
    tx: Sql,
    thread: ThreadRef,
    command: RunCommand,
    more: { share: string; basePath: string; at?: Date },
  ): Promise<string> {
    const { actor, input, fullTranscript, agent, requestDigest } = command;
    const stored: QueuedCommand = { actor, input, fullTranscript, basePath: more.basePath };
    const uid = randomUUID();
    await tx.query(
      `INSERT INTO ${this.queued} (thread, uid, run_id, agent, share, digest, command, due_at, status)
      VALUES ($1, $2, $3, $4, $5, $6, $7, greatest($8, now()), 'queued')`,
      [
        thread.threadPk,
        uid,
        input.runId,
        agent,
        more.share,
        this.codec.encode(requestDigest, thread, 'command'),
        this.codec.encodeJson(stored, thread, 'command'),
        more.at,
      ],
    );
    return uid;
  }

  async count(sql: Sql, share: string): Promise<number> {
    const text = `SELECT count(*)::integer FROM ${this.queued} WHERE share = $1 AND status = 'queued'`;
    return (await sql.query<{ count: number }>(text, [share]))[0].count;
  }

  async isBusy(key: ThreadKey): Promise<boolean> {
    const rows = await this.sql.query(
      `SELECT FROM ${this.threads} t WHERE ${BY_KEY}
        AND (${this.isRunning()} OR EXISTS (SELECT FROM ${this.queued} WHERE thread = t.id AND ${IS_DUE}))`,
      keyValues(key),
    );
    return rows.length > 0;
  }

  async next(threadPk: string): Promise<DueRun | undefined> {
    const [row] = await this.sql.query<ThreadKey & Pick<DueRun, 'uid' | 'runId' | 'agent' | 'isBusy'>>(
      `SELECT t.tenant, t.user_id AS "userId", t.thread_id AS "threadId", q.*, ${this.isRunning()} AS "isBusy"
      FROM ${this.threads} t, LATERAL (
        SELECT uid, run_id AS "runId", agent FROM ${this.queued} WHERE thread = t.id AND ${IS_DUE} ORDER BY due_at, seq LIMIT 1
      ) q WHERE t.id = $1`,
      [threadPk],
    );
    if (!row) return undefined;
    const { tenant, userId, threadId, ...run } = row;
    return { ...run, threadPk, owner: { tenant, userId }, key: { tenant, userId, threadId } };
  }

  /** Nothing if the run no longer waits. */
  async command(run: DueRun): Promise<(QueuedCommand & { requestDigest: string }) | undefined> {
    const row = await this.jobs.database.entities.findOneBy(QueuedRunEntity, {
      thread: run.threadPk,
      runId: run.runId,
      uid: run.uid,
      command: Not(IsNull()),
    });
    if (!row) return undefined;
    const requestDigest = this.codec.decode(row.digest, run, 'command');
    return { ...this.codec.decodeJson<QueuedCommand>(row.command!, run, 'command'), requestDigest };
  }

  async find(key: ThreadKey, runId: string): Promise<QueuedRunRef | undefined> {
    const [row] = await this.sql.query<{ thread: string; uid: string; closing: string | null }>(
      `SELECT thread, uid, closing FROM ${this.queued}
      WHERE thread = (SELECT id FROM ${this.threads} WHERE ${BY_KEY}) AND run_id = $4 ORDER BY seq DESC LIMIT 1`,
      [...keyValues(key), runId],
    );
    if (!row) return undefined;
    const thread = { threadPk: row.thread, owner: ownerOf(key) };
    return { ...thread, uid: row.uid, closing: this.closingOf(row.closing, thread) };
  }

  /** Ends a run that has not begun, and forgets its input. False if it no longer waits. */
  async end(run: QueuedRunRef, runId: string, closing: ClosingEvent, announce: boolean): Promise<boolean> {
    const status = closing.type === EventType.RUN_ERROR ? 'failed' : 'cancelled';
    const rows = await this.sql.query(
      `UPDATE ${this.queued} SET status = $4, closing = $5, announce = $6, command = NULL, finished_at = now()
      WHERE thread = $1 AND run_id = $2 AND uid = $3 AND status = 'queued' RETURNING uid`,
      [run.threadPk, runId, run.uid, status, this.codec.encodeJson(closing, run, 'closing'), announce],
    );
    if (rows.length) this.jobs.database.wakeups.send(run.threadPk);
    return rows.length > 0;
  }

  /** For a run that turns out to repeat one which has begun in a request of its own. */
  async remove({ threadPk, runId, uid }: DueRun): Promise<void> {
    await this.jobs.database.entities.delete(QueuedRunEntity, { thread: threadPk, runId, uid, status: 'queued' });
  }

  async discard({ tenant, userId, threadId }: Pick<ThreadKey, 'tenant'> & Partial<ThreadKey>): Promise<void> {
    await this.sql.queryUnprepared(
      `DELETE FROM ${this.queued} WHERE status = 'queued' AND thread IN (SELECT id FROM ${this.threads}
        WHERE tenant = $1 AND ($2::text IS NULL OR user_id = $2) AND ($3::text IS NULL OR thread_id = $3))`,
      [tenant, userId, threadId],
    );
  }

  async list(thread: ThreadRef, withCommands: boolean): Promise<{ summary: RunSummary; command?: QueuedCommand }[]> {
    const rows = await this.jobs.database.entities.find(QueuedRunEntity, {
      select: {
        thread: true,
        seq: true,
        runId: true,
        agent: true,
        status: true,
        closing: true,
        command: withCommands,
        dueAt: true,
        createdAt: true,
        finishedAt: true,
      },
      where: { thread: thread.threadPk },
      order: { dueAt: 'ASC', seq: 'ASC' },
    });
    return rows.map((row) => ({
      command: row.command ? this.codec.decodeJson<QueuedCommand>(row.command, thread, 'command') : undefined,
      summary: {
        runId: row.runId,
        agent: row.agent,
        ...endingOf(this.closingOf(row.closing, thread)),
        attempts: 0,
        usage: [],
        startedAt: row.createdAt.toISOString(),
        dueAt: row.dueAt.toISOString(),
        finishedAt: row.finishedAt?.toISOString(),
      },
    }));
  }

  async health(): Promise<QueueHealth> {
    const [health] = await this.sql.query<QueueHealth>(
      `SELECT count(*)::integer AS depth,
        coalesce(round(extract(epoch FROM now() - min(due_at)) * 1000), 0)::float8 AS "oldestMs"
      FROM ${this.queued} WHERE ${IS_DUE}`,
    );
    return health;
  }

  private closingOf(stored: string | null, thread: ThreadRef): ClosingEvent | undefined {
    return stored === null ? undefined : this.codec.decodeJson<ClosingEvent>(stored, thread, 'closing');
  }

  /** Of the thread `t`. */
  private isRunning(): string {
    return `(SELECT status = 'running' FROM ${this.runs} WHERE thread = t.id AND seq = t.last_seq)`;
  }
}

/** How a run that never began has ended, or that it still waits. */
export function endingOf(closing: ClosingEvent | undefined): RunEnding {
  if (!closing) return { status: 'queued' };
  if (closing.type === EventType.RUN_ERROR)
    return { status: 'failed', error: { code: closing.code!, message: closing.message } };
  return { status: 'cancelled', cancelReason: closing.metadata?.cancelReason as CancelReason };
}
