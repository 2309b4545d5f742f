import type { ClosingEvent } from '../../protocol/stream-rules.js';
import type { RunSummary } from '../../protocol/views.js';
import type { Checkpoint } from '../durable.js';
import type { PayloadCodec } from '../payload-codec.js';
import type {
  AbandonedRun,
  AdoptedRun,
  EndedRun,
  LoadedThread,
  LoadOptions,
  NewRun,
  RunStore,
  StopReason,
} from '../run.store.js';
import type {
  Lease,
  Position,
  Reserve,
  RunInput,
  RunRef,
  StoredRun,
  Stretch,
  ThreadKey,
  ThreadOwner,
  ThreadRef,
} from '../stored.js';
import type { OwnerFilter } from '../thread.store.js';
import { Batch } from './batch.js';
import type { Database } from './database.js';
import { RunEntity, ThreadEntity } from './entities.js';
import { fillIdBlocks } from './id-blocks.js';
import { announceWrite, HOLDS_LEASE, leaseValues, heldRuns, LEASE } from './leases.js';
import { ownedBy, toEnding } from './rows.js';
import { RunReader } from './run-reader.js';
import { RunStatements } from './run-statements.js';
import { RunTakeovers } from './run-takeovers.js';
import { ThreadUpdater } from './thread-updater.js';

export class PostgresRunStore implements RunStore {
  private readonly reader: RunReader;
  private readonly writer: RunStatements;
  private readonly threads: ThreadUpdater;
  private readonly takeovers: RunTakeovers;
  private readonly checkpoints: Batch<{ lease: Lease; checkpoint: Checkpoint }>;

  constructor(
    private readonly database: Database,
    private readonly codec: PayloadCodec,
    leaseMs: number,
  ) {
    this.reader = new RunReader(database.sql, codec);
    this.writer = new RunStatements(database.sql, codec, leaseMs);
    this.threads = new ThreadUpdater(database, codec);
    this.takeovers = new RunTakeovers(database.sql, codec, this.writer.expiry);
    this.checkpoints = new Batch(
      database.sql,
      { ...LEASE, checkpoint: ['payload', (run) => codec.encodeJson(run.checkpoint, run.lease, 'checkpoint')] },
      `, ${heldRuns(database.sql.prefix, 'NO KEY UPDATE')}
      UPDATE ${database.sql.prefix}agui_runs r SET checkpoint = g.checkpoint
      FROM held g WHERE r.thread = g.thread AND r.seq = g.seq RETURNING g.n`,
    );
  }

  load(key: ThreadKey, known?: Lease, options: LoadOptions = {}): Promise<LoadedThread | undefined> {
    return this.reader.load(key, known, options);
  }

  async begin(run: NewRun): Promise<boolean> {
    if (run.metadata && run.headUid)
      await this.threads.update(run.lease, { metadata: { by: 'app', changes: run.metadata } });
    const begun = (await this.writer.begin(run)).length > 0;
    this.database.sql.outages.succeeded(begun);
    if (begun && run.queued) this.database.wakeups.send(run.lease.threadPk);
    return begun;
  }

  async renew(lease: Lease): Promise<boolean> {
    return (await this.writer.renew(lease)).length > 0;
  }

  async reviseInput(lease: Lease, input: RunInput, title?: { from: string; to?: string }): Promise<boolean> {
    const { sql, entities } = this.database;
    // Titles are compared here, because the codec need not encode a text the same way twice.
    const thread = title && (await entities.findOneBy(ThreadEntity, { id: lease.threadPk }));
    const replaced = thread && this.codec.decode(thread.title, lease, 'title') === title.from ? thread.title : null;
    // The thread is locked before its run, in the order that a deletion uses.
    const [revised] = await sql.query<{ retitled: boolean }>(
      `WITH revised AS (
        UPDATE ${sql.prefix}agui_runs SET input = $5, message_count = $6
        WHERE ${HOLDS_LEASE} AND EXISTS (SELECT FROM ${sql.prefix}agui_threads WHERE id = $1 FOR NO KEY UPDATE)
        RETURNING thread
      ), retitled AS (
        UPDATE ${sql.prefix}agui_threads SET title = $8 FROM revised WHERE id = revised.thread AND title = $7 RETURNING id
      ) SELECT EXISTS (SELECT FROM retitled) AS retitled FROM revised`,
      [
        ...leaseValues(lease),
        this.codec.encodeJson(input, lease, 'input'),
        input.messages.length,
        replaced,
        this.codec.encode(title?.to, lease, 'title'),
      ],
    );
    // The stored title changed meanwhile, but it may only have been re-encrypted.
    if (revised && replaced !== null && !revised.retitled) return this.reviseInput(lease, input, title);
    return revised !== undefined;
  }

  async finish(run: EndedRun): Promise<boolean> {
    const { sql, wakeups } = this.database;
    if (run.output.window) await fillIdBlocks(sql, run.lease.threadPk, run.output.window.from);
    if (announceWrite(wakeups, run.lease, await this.writer.finish(run))) return true;
    const finishedEarlier = await sql.query(
      `SELECT FROM ${sql.prefix}agui_runs
      WHERE thread = $1 AND seq = $2 AND uid = $3 AND lease = $4 AND finished_at IS NOT NULL`,
      leaseValues(run.lease),
    );
    return finishedEarlier.length > 0;
  }

  async requestStop({ threadPk, seq, uid }: RunRef, reason: StopReason): Promise<boolean> {
    const { sql, wakeups } = this.database;
    const rows = await sql.query(
      `UPDATE ${sql.prefix}agui_runs SET cancel_reason = coalesce(cancel_reason, $4)
      WHERE thread = $1 AND seq = $2 AND uid = $3 AND lease_expires_at IS NOT NULL RETURNING seq`,
      [threadPk, seq, uid, reason],
    );
    if (rows.length) wakeups.send(threadPk);
    return rows.length > 0;
  }

  stopRequests(): Promise<{ uid: string; reason: StopReason }[]> {
    const { sql } = this.database;
    return sql.query(
      `SELECT uid, cancel_reason AS reason FROM ${sql.prefix}agui_runs
      WHERE status = 'running' AND cancel_reason IS NOT NULL`,
    );
  }

  claimAbandoned(): Promise<AbandonedRun[]> {
    return this.takeovers.claimAbandoned();
  }

  adopt(run: RunRef, attempts: number, continues: boolean): Promise<AdoptedRun | undefined> {
    return this.takeovers.adopt(run, attempts, continues);
  }

  async checkpoint(lease: Lease, checkpoint: Checkpoint): Promise<boolean> {
    return (await this.checkpoints.run({ lease, checkpoint })).length > 0;
  }

  async release(lease: Lease): Promise<boolean> {
    const { sql } = this.database;
    const rows = await sql.query(
      `UPDATE ${sql.prefix}agui_runs SET lease = gen_random_uuid(), lease_expires_at = now(), handovers = handovers + 1
      WHERE ${HOLDS_LEASE} RETURNING seq`,
      leaseValues(lease),
    );
    return rows.length > 0;
  }

  async countRecovery(lease: Lease, tries: number): Promise<number | undefined> {
    const { sql } = this.database;
    const [run] = await sql.query<{ recoveries: number }>(
      `UPDATE ${sql.prefix}agui_runs SET recoveries = recoveries + $5, lease_expires_at = ${this.writer.expiry}
      WHERE ${HOLDS_LEASE} RETURNING recoveries`,
      [...leaseValues(lease), tries],
    );
    return run?.recoveries;
  }

  find(key: ThreadKey, runId?: string): Promise<(RunRef & { running: boolean }) | undefined> {
    return this.reader.find(key, runId);
  }

  async list(thread: ThreadRef): Promise<(RunSummary & { seq: number })[]> {
    const rows = await this.database.entities.find(RunEntity, {
      select: {
        thread: true,
        seq: true,
        runId: true,
        agent: true,
        status: true,
        cancelReason: true,
        attempts: true,
        parentSeq: true,
        closing: true,
        startedAt: true,
        finishedAt: true,
      },
      where: { thread: thread.threadPk },
      order: { seq: 'ASC' },
    });
    // An entry that only changes the state stands for the run before it.
    const runIds = new Map<number | null, string | undefined>();
    return rows.flatMap((row) => {
      const previousRunId = runIds.get(row.parentSeq);
      runIds.set(row.seq, row.runId ?? previousRunId);
      if (row.runId === null) return [];
      return {
        seq: row.seq,
        runId: row.runId,
        previousRunId,
        agent: row.agent,
        ...toEnding(row, thread, this.codec),
        attempts: row.attempts,
        usage:
          (row.closing === null
            ? undefined
            : this.codec.decodeJson<ClosingEvent>(row.closing, thread, 'closing').usage) ?? [],
        startedAt: row.startedAt.toISOString(),
        finishedAt: row.finishedAt?.toISOString(),
      };
    });
  }

  branch(thread: ThreadRef, from: Position, messages?: number, reserve?: Reserve): Promise<StoredRun[]> {
    return this.reader.branch(thread, from, messages, reserve);
  }

  stretches(threadPk: string): Promise<Stretch[]> {
    return this.reader.stretches(threadPk);
  }

  async running(owners: OwnerFilter): Promise<RunRef[]> {
    const rows = await this.database.entities
      .createQueryBuilder(ThreadEntity, 'thread')
      .innerJoin(RunEntity.options.name, 'run', "run.thread = thread.id AND run.status = 'running'")
      .select('run.thread', 'threadPk')
      .addSelect('run.seq', 'seq')
      .addSelect('run.uid', 'uid')
      .addSelect('thread.tenant', 'tenant')
      .addSelect('thread.userId', 'userId')
      .where(ownedBy(owners))
      .getRawMany<Omit<RunRef, 'owner'> & ThreadOwner>();
    return rows.map(({ tenant, userId, ...run }) => ({ ...run, owner: { tenant, userId } }));
  }
}
