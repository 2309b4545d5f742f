import { once } from 'node:events';
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { Duplex } from 'node:stream';
import { Worker } from 'node:worker_threads';
import { Logger } from '@nestjs/common';
import { importPeer } from '../../config/import-peer.js';
import lockWorker from './lock-worker.cjs';
import pgliteWorker from './pglite-worker.cjs';

const TERMINATE = 'X'.charCodeAt(0);

/** PGlite in a worker thread, reached by the real driver over a stream in memory. */
export class EmbeddedDatabase {
  /** Hears of the size of each message to the database. */
  onMessage?: (bytes: number) => void;
  private socket?: Duplex;
  private failure?: Error;

  private constructor(
    private readonly database: Worker,
    private readonly lock: Worker,
  ) {
    const fail = (error: Error): void => {
      new Logger('AguiDatabase').error(`The embedded database has stopped: ${error.message}`);
      this.socket?.destroy((this.failure = error));
      void database.terminate();
    };
    database.on('message', (reply: unknown) => ArrayBuffer.isView(reply) && this.socket?.push(reply));
    database.on('error', fail);
    lock.on('error', fail);
  }

  static async open(directory: string): Promise<EmbeddedDatabase> {
    await mkdir(directory, { recursive: true, mode: 0o700 });
    // Two processes can open one PGlite directory without an error, and then lose each other's writes.
    const lock = await start(lockWorker.workerPath, directory).catch((cause: NodeJS.ErrnoException) => {
      const advice = 'Stop it, or set database.url to share a Postgres.';
      throw cause.code === 'ELOCKED'
        ? new Error(`Another process uses the embedded database in ${directory}. ${advice}`, { cause })
        : cause;
    });
    try {
      const open = (): Promise<Worker> => start(pgliteWorker.workerPath, join(directory, 'data'));
      return new EmbeddedDatabase(await importPeer(['@electric-sql/pglite'], open), lock);
    } catch (error) {
      await stop(lock);
      throw error;
    }
  }

  /** PGlite has one session, so the pool that calls this must hold one connection. */
  readonly connect = (): Duplex => {
    const socket = new Duplex({
      read: () => undefined,
      writev: (chunks, done) => {
        const message = Buffer.concat(chunks.map(({ chunk }) => chunk as Buffer));
        if (message[0] === TERMINATE) socket.push(null);
        else this.database.postMessage(new Uint8Array(message));
        done(this.failure);
        this.onMessage?.(message.length);
      },
    });
    const connect = (): void => process.nextTick(() => socket.emit('connect'));
    const ignore = (): Duplex => socket;
    return (this.socket = Object.assign(socket, { connect, setNoDelay: ignore, ref: ignore, unref: ignore }));
  };

  async close(): Promise<void> {
    await stop(this.database);
    await stop(this.lock);
  }
}

async function start(path: string | undefined, directory: string): Promise<Worker> {
  if (!path) {
    throw new Error(
      'The embedded database cannot run from a bundle. Keep nestjs-agui external (--external:nestjs-agui), or set database.url.',
    );
  }
  const worker = new Worker(path, { workerData: directory, execArgv: [] });
  await once(worker, 'message');
  return worker;
}

async function stop(worker: Worker): Promise<void> {
  if (worker.threadId === -1) return;
  worker.postMessage(null);
  await once(worker, 'message');
  await worker.terminate();
}
