import { Logger } from '@nestjs/common';
import type { RunCommand } from './run-command.js';

const logger = new Logger('AguiRun');

/** Log lines about one run. They name it, and never hold what was said in it. */
export class RunLog {
  constructor(private readonly command: RunCommand) {}

  debug(message: string): void {
    if (Logger.isLevelEnabled('debug')) logger.debug(this.line(message));
  }

  warn(message: string): void {
    logger.warn(this.line(message));
  }

  error(message: string, error: unknown): void {
    logger.error(this.line(message), stackOf(error));
  }

  private line(message: string): string {
    const { agent, input, key } = this.command;
    const ids = { agent, run: input.runId, thread: key.threadId, tenant: key.tenant || undefined };
    return `${message} ${JSON.stringify(ids)}`;
  }
}

/** Only stacks: an error's other fields often hold the request that failed, with its prompt and keys. */
export function stackOf(error: unknown, depth = 0): string {
  const { stack, message, cause } = Object(error) as Partial<Error>;
  const own = stack ?? message ?? (typeof error === 'string' ? error : 'A value that is not an Error was thrown.');
  return cause === undefined || depth === 4 ? own : `${own}\nCaused by: ${stackOf(cause, depth + 1)}`;
}
