import { Logger } from '@nestjs/common';

const INTERVAL_MS = 10_000;

/** Writes one line of each kind per interval, so that no caller can flood the log. */
export class ThrottledLog {
  private readonly logger = new Logger('JwtAuthoriser');
  private readonly writtenAt = new Map<string, number>();

  /** `kind` must come from a fixed set, never from a token. */
  write(level: 'warn' | 'error', kind: string, detail: string): void {
    if (Date.now() - (this.writtenAt.get(kind) ?? -Infinity) < INTERVAL_MS) return;
    this.writtenAt.set(kind, Date.now());
    this.logger[level](detail);
  }
}
