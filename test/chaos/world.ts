import { fileURLToPath } from 'node:url';
import type { AguiOptions } from 'nestjs-agui';
import { Ledger } from '../postgres/fixture/ledger.js';
import { Replica } from '../postgres/support/replica.js';
import { TcpProxy } from '../postgres/support/tcp-proxy.js';
import { apiAt } from '../support/app.js';
import { query } from '../support/database.js';
import { startPostgres } from './private-postgres.js';

const compiled = fileURLToPath(new URL('../..', import.meta.url));

/** Postgres and the replicas, each with a proxy towards its clients and one towards the database. */
export async function startWorld(size: number, options: AguiOptions, plugin?: string) {
  const postgres = await startPostgres();
  const ledger = new Ledger(compiled);
  const startNode = async () => {
    const { proxy: back, url } = await TcpProxy.before(postgres.url);
    const setup = { options: { ...options, database: { url, migrate: true } }, ledger: ledger.folder, plugin };
    const replica = new Replica(compiled, setup);
    process.on('exit', () => void replica.stop());
    await replica.start();
    const front = await TcpProxy.start(() => ({ host: '127.0.0.1', port: replica.port }));
    return { replica, front, back, api: apiAt(`http://127.0.0.1:${front.port}/agui`) };
  };
  const nodes = await Promise.all(Array.from({ length: size }, startNode));
  return { postgres, ledger, nodes, query: (text: string) => query({ url: postgres.url }, text) };
}

export type World = Awaited<ReturnType<typeof startWorld>>;
export type Node = World['nodes'][number];

export const inParallel = (workers: number, work: () => Promise<void>) =>
  Promise.all(Array.from({ length: workers }, work));
