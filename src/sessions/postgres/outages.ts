import { Logger } from '@nestjs/common';
import { StoreUnavailableError } from '../errors.js';

export const READ_ONLY = '25006';
const DISK_FULL = '53100';
const TOO_MANY_CONNECTIONS = '53300';
const PROBLEMS: Record<string, string | undefined> = {
  [READ_ONLY]: 'is read-only',
  [DISK_FULL]: 'is full',
  [TOO_MANY_CONNECTIONS]: 'is out of connections',
};

/** Some statements still succeed during an outage, so it is over only when none has failed for this long. */
const QUIET_MS = 5000;

interface Failure {
  sqlState?: string;
  cause: Error;
  at: number;
}

/** Logs each outage once with its cause, and once when it is over. */
export class Outages {
  private readonly logger = new Logger('AguiDatabase');
  private readonly logged = new Set<string>();
  private latest?: Failure;

  /** Returns the error to throw. */
  failed(cause: NodeJS.ErrnoException, sqlState?: string): StoreUnavailableError {
    const problem = PROBLEMS[sqlState ?? ''] ?? 'cannot be reached';
    if (!this.logged.has(problem)) this.logger.error(`The database ${problem}: ${cause.message || cause.code}`);
    this.logged.add(problem);
    this.latest = { sqlState, cause, at: Date.now() };
    return new StoreUnavailableError(cause);
  }

  /** A full disk still answers reads, so only a statement that `added` rows shows that it has room again. */
  succeeded(added: boolean): void {
    const { latest } = this;
    if (!latest || isRecent(latest) || (latest.sqlState === DISK_FULL && !added)) return;
    this.latest = undefined;
    this.logged.clear();
    this.logger.log('The database works again.');
  }

  /** Throws while statements keep failing for a lack of space or connections, which a probe would not meet. */
  assertResources(): void {
    const { latest } = this;
    const lacking = latest?.sqlState === DISK_FULL || latest?.sqlState === TOO_MANY_CONNECTIONS;
    if (lacking && isRecent(latest)) throw new StoreUnavailableError(latest.cause);
  }
}

function isRecent({ at }: Failure): boolean {
  return Date.now() - at < QUIET_MS;
}
