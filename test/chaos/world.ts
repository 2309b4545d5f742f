import { fileURLToPath } from 'node:url';
import type { AguiOptions } from 'nestjs-agui';
import { Ledger } from '../postgres/fixture/ledger.js';
import type { ReplicaSetup } from '../postgres/fixture/main.js';
import { Replica } from '../postgres/support/replica.js';
import { onLoopback, TcpProxy } from '../postgres/support/tcp-proxy.js';
import { apiAt } from '../support/app.js';
import { PrivatePostgres } from './private-postgres.js';

const compiled = fileURLToPath(new URL('../..', import.meta.url));

/** Postgres and the replicas, each with a proxy towards its clients and one towards the database. */
export async function startWorld(size: number, options: AguiOptions, extras: Partial<ReplicaSetup>) {
  // A failover replaces the server, and the proxies follow it.
  const database = { postgres: await PrivatePostgres.create() };
  const ledger = new Ledger(compiled);
  const startNode = async () => {
    const back = await TcpProxy.start(() => ({ host: '127.0.0.1', port: database.postgres.port }));
    const url = onLoopback(database.postgres.url, back.port);
    const setup = { options: { ...options, database: { url, migrate: true } }, ledger: ledger.folder, ...extras };
    const replica = new Replica(compiled, setup);
    process.on('exit', () => void replica.stop());
    await replica.start();
    const front = await TcpProxy.start(() => ({ host: '127.0.0.1', port: replica.port }));
    return { replica, front, back, api: apiAt(`http://127.0.0.1:${front.port}/agui`) };
  };
  const nodes = await Promise.all(Array.from({ length: size }, startNode));
  return Object.assign(database, { ledger, nodes });
}

export type World = Awaited<ReturnType<typeof startWorld>>;
export type Node = World['nodes'][number];

export const inParallel = (workers: number, work: () => Promise<void>) =>
  Promise.all(Array.from({ length: workers }, work));
