import { once } from 'node:events';
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { Duplex } from 'node:stream';
import { Worker } from 'node:worker_threads';
import { Logger } from '@nestjs/common';
import lockfile from 'proper-lockfile';
import { importPeer } from '../../config/import-peer.js';
import worker from './pglite-worker.cjs';

const TERMINATE = 'X'.charCodeAt(0);
const STALE_LOCK_MS = 10_000;

/** PGlite in a worker thread, reached by the real driver over a stream in memory. */
export class EmbeddedDatabase {
  private socket?: Duplex;

  private constructor(
    private readonly thread: Worker,
    private readonly unlock: () => Promise<void>,
  ) {
    thread.on('message', (reply: unknown) => ArrayBuffer.isView(reply) && this.socket?.push(reply));
    thread.on('error', (error: Error) => this.socket?.destroy(error));
  }

  static async open(directory: string): Promise<EmbeddedDatabase> {
    await mkdir(directory, { recursive: true, mode: 0o700 });
    let thread: Worker | undefined;
    const unlock = await lock(directory, () => void thread?.terminate());
    try {
      await importPeer(['@electric-sql/pglite'], () => {
        thread = new Worker(worker.workerPath, { workerData: join(directory, 'data'), execArgv: [] });
        return once(thread, 'message');
      });
    } catch (error) {
      await unlock();
      throw error;
    }
    return new EmbeddedDatabase(thread!, unlock);
  }

  /** PGlite has one session, so the pool that calls this must hold one connection. */
  readonly connect = (): Duplex => {
    const socket = new Duplex({
      read: () => undefined,
      writev: (chunks, done) => {
        const message = Buffer.concat(chunks.map(({ chunk }) => chunk as Buffer));
        if (message[0] === TERMINATE) socket.push(null);
        else this.thread.postMessage(new Uint8Array(message));
        done();
      },
    });
    const connect = (): void => process.nextTick(() => socket.emit('connect'));
    const ignore = (): Duplex => socket;
    return (this.socket = Object.assign(socket, { connect, setNoDelay: ignore, ref: ignore, unref: ignore }));
  };

  async close(): Promise<void> {
    this.thread.postMessage(null);
    if (this.thread.threadId !== -1) await once(this.thread, 'message');
    await this.thread.terminate();
    await this.unlock();
  }
}

/** Two processes can open one PGlite directory without an error, and then lose each other's writes. */
async function lock(directory: string, stop: () => void): Promise<() => Promise<void>> {
  try {
    return await lockfile.lock(directory, {
      lockfilePath: join(directory, 'lock'),
      stale: STALE_LOCK_MS,
      // Long enough for the lock of a killed process to go stale.
      retries: { retries: STALE_LOCK_MS / 500 + 4, factor: 1, minTimeout: 500 },
      onCompromised: (error) => {
        new Logger('AguiDatabase').error(`Closed the embedded database, whose lock was taken: ${error.message}`);
        stop();
      },
    });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ELOCKED') throw error;
    throw new Error(
      `Another process uses the embedded database in ${directory}. Stop it, or set database.url to share a Postgres.`,
      { cause: error },
    );
  }
}
