import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import type { AguiOptions } from 'nestjs-agui';
import { freshDatabase, query } from '../../support/database.js';
import { Ledger } from '../fixture/ledger.js';
import type { ReplicaSetup } from '../fixture/main.js';
import { compileInto } from './compile.js';
import { Replica } from './replica.js';
import { TcpProxy } from './tcp-proxy.js';

const scratch = () => mkdtempSync(join(process.env.AGUI_TEST_SCRATCH!, 'cluster-'));
const compiled = compileInto(scratch());
const cleanups: (() => unknown)[] = [];

afterAll(() => Promise.all(cleanups.map((clean) => clean())));

/** Replicas on one empty schema. They are ended after the spec file. */
export class Cluster {
  readonly database = freshDatabase();
  readonly ledger = new Ledger(scratch());

  constructor(private readonly options: AguiOptions = {}) {}

  start(options: AguiOptions = {}, extras: Partial<ReplicaSetup> = {}) {
    const database = { ...this.database, ...options.database };
    const setup = { options: { ...this.options, ...options, database }, ledger: this.ledger.folder, ...extras };
    const replica = new Replica(compiled, setup);
    cleanups.push(() => replica.stop());
    return replica.start();
  }

  pair(options?: AguiOptions) {
    return Promise.all([this.start(options), this.start(options)]);
  }

  /** A replica whose way to the database can be made to fail. */
  async startBehindProxy(options: AguiOptions = {}) {
    const { proxy, url } = await TcpProxy.before(this.database.url!);
    cleanups.push(() => proxy.close());
    return Object.assign(await this.start({ ...options, database: { url } }), { network: proxy });
  }

  query(text: string, values?: unknown[]) {
    return query(this.database, text, values);
  }

  /** The thread's rows of `agui_runs` or `agui_events`. */
  rows(table: 'runs' | 'events', threadId: string) {
    return this.query(
      `SELECT r.* FROM agui_${table} r JOIN agui_threads t ON t.id = r.thread WHERE t.thread_id = $1
      ORDER BY seq, last_event`,
      [threadId],
    );
  }
}

export type ProxiedReplica = Awaited<ReturnType<Cluster['startBehindProxy']>>;
