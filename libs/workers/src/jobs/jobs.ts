import { AsyncResource } from 'node:async_hooks';
import type { BeforeApplicationShutdown } from '@nestjs/common';
import type { Db, JobInsert, PgBoss, Queue } from 'pg-boss';
import { failBoot } from '../../../../src/config/settings.js';
import { digest } from '../../../../src/protocol/json.js';
import { PayloadCodec } from '../../../../src/sessions/payload-codec.js';
import type { Database } from '../../../../src/sessions/postgres/database.js';
import { jobSchemaOf, loadPgBoss } from '../../../../src/sessions/postgres/job-tables.js';
import type { Sql } from '../../../../src/sessions/postgres/sql.js';
import type { ThreadOwner } from '../../../../src/sessions/stored.js';
import type { WorkerSettings } from '../workers.options.js';
import { logger, report } from './log.js';

/** What each queue's jobs hold: only ids. The rows that they name say what to do, and leases decide who does it. */
export interface JobData {
  /** The thread may have a queued run that is due, or with `approval`, a decision that no run has acted on. */
  runs: { thread: string; share: string; approval?: string };
  /** A durable run is without a replica after so many attempts. */
  continuations: { thread: string; seq: number; uid: string; attempts: number };
  endings: { thread: string; seq: string; uid: string; queued: boolean; handler: string };
  approvals: { id: string; handler: string };
}

export type QueueName = keyof JobData;

const DAY = 24 * 3600;
/** pg-boss's least. A job whose worker has been silent for so long is delivered again. */
export const HEARTBEAT_SECONDS = 10;
const SUPERVISE_SECONDS = 3;
const COMMON = {
  heartbeatSeconds: HEARTBEAT_SECONDS,
  expireInSeconds: DAY - 1,
  // pg-boss would otherwise drop a job that has waited for two weeks.
  retentionSeconds: 3650 * DAY,
  retryDelay: 1,
  retryBackoff: true,
  warningQueueSize: 2 ** 31 - 1,
};
// `short` keeps one waiting job for each key, and `exclusive` one that waits or is at work.
const QUEUES: Record<QueueName, Omit<Queue, 'name'>> = {
  runs: { ...COMMON, policy: 'short', retryLimit: 1_000_000, retryDelayMax: 60 },
  continuations: { ...COMMON, policy: 'exclusive', retryLimit: 1_000_000, retryDelayMax: 60 },
  endings: { ...COMMON, retryLimit: 80, retryDelayMax: 3600 },
  approvals: { ...COMMON, retryLimit: 80, retryDelayMax: 3600 },
};

/** Whose limits an owner's runs count against. A digest, so that no job names a tenant or a user. */
export function shareOf({ tenant, userId }: ThreadOwner): string {
  return digest(tenant ? `tenant ${tenant}` : `user ${userId}`);
}

function dbOf(sql: Sql): Db {
  return { executeSql: async (text, values) => ({ rows: await sql.foreign(text, values) }) };
}

/** pg-boss on the module's own connections. */
export class Jobs implements BeforeApplicationShutdown {
  readonly codec: PayloadCodec;
  private readonly listeners = new Map<string, () => void>();

  private constructor(
    readonly boss: PgBoss,
    readonly database: Database,
  ) {
    this.codec = new PayloadCodec(database.keyring);
    database.wakeups.subscribe((name) => this.listeners.get(name)?.());
  }

  static async open(settings: WorkerSettings, database: Database | undefined): Promise<Jobs> {
    if (!database)
      failBoot(['AguiWorkersModule needs AguiModule, with Postgres or the embedded database as its store']);
    try {
      return new Jobs(await start(settings, database!), database!);
    } catch (error) {
      // Nest calls no shutdown hook after a provider has failed.
      await database!.close();
      throw error;
    }
  }

  /** Within a transaction, call `wake` after its commit. */
  async send<Name extends QueueName>(name: Name, jobs: JobInsert<JobData[Name]>[], within?: Sql): Promise<void> {
    if (!jobs.length) return;
    await this.boss.insert(name, jobs, within && { db: dbOf(within) });
    if (!within) this.wake(name);
  }

  /** Spares the workers of all replicas the wait for their next poll. */
  wake(name: QueueName): void {
    this.wakeHere(name);
    if (this.database.listens) this.database.wakeups.send(name);
  }

  wakeHere(name: QueueName): void {
    this.listeners.get(name)?.();
  }

  onWake(name: QueueName, listener: () => void): void {
    // Bound, so that no job runs in the async context of the request that woke its worker.
    this.listeners.set(name, AsyncResource.bind(listener));
  }

  beforeApplicationShutdown(): Promise<void> {
    return this.boss.stop({ close: false, graceful: false });
  }
}

async function start({ work }: WorkerSettings, database: Database): Promise<PgBoss> {
  const { PgBoss } = await loadPgBoss();
  await database.prepareJobs();
  const boss = new PgBoss({
    db: dbOf(database.sql),
    schema: jobSchemaOf(database.schema),
    ...(database.isEmbedded && { backend: 'pglite' }),
    migrate: false,
    // Its cron evaluates every schedule in one synchronous pass.
    schedule: false,
    // No job depends on another, and this poll cannot be switched off.
    flowIntervalSeconds: DAY,
    reindex: false,
    registerInstance: false,
    openTelemetry: { enabled: false },
    supervise: work,
    superviseIntervalSeconds: SUPERVISE_SECONDS,
    monitorIntervalSeconds: SUPERVISE_SECONDS,
  });
  boss.on('error', (error) => report('pg-boss failed', error));
  boss.on('warning', ({ message }) => logger.warn(`pg-boss: ${message}`));
  await boss.start();
  for (const [name, options] of Object.entries(QUEUES)) await boss.createQueue(name, options);
  return boss;
}
