import { Logger } from '@nestjs/common';
import { StoreUnavailableError } from '../errors.js';
import type { Sql } from './sql.js';

const BYTES_PER_VACUUM = 8 * 2 ** 20;
/** So that a process which writes little, and is restarted often, gets its turn too. */
const LONGEST_PAUSE_MS = 5 * 60_000;

/** PGlite has no background processes, so this does their work: it frees deleted rows, and recycles the log. */
export class EmbeddedVacuum {
  private bytes = 0;
  private lastAt = performance.now();
  private isRunning = false;

  constructor(private readonly sql: Sql) {}

  /** Hears of each message that is sent to the database. */
  readonly count = (bytes: number): void => {
    this.bytes += bytes;
    const isDue = this.bytes > BYTES_PER_VACUUM || performance.now() - this.lastAt > LONGEST_PAUSE_MS;
    if (isDue && !this.isRunning) void this.run();
  };

  private async run(): Promise<void> {
    this.isRunning = true;
    this.bytes = 0;
    try {
      await this.sql.queryUnprepared('VACUUM');
      await this.sql.queryUnprepared('CHECKPOINT');
    } catch (error) {
      if (!(error instanceof StoreUnavailableError))
        new Logger('AguiDatabase').warn(`The embedded database could not free space: ${(error as Error).message}`);
    }
    this.lastAt = performance.now();
    this.isRunning = false;
  }
}
