import { Logger } from '@nestjs/common';
import { stackOf } from '../../../../src/runs/command/run-log.js';
import { StoreUnavailableError } from '../../../../src/sessions/errors.js';

export const logger = new Logger('AguiWorkers');

export function report(what: string, error: unknown): void {
  // The store logs an outage once, which is better than at every poll.
  if (!(error instanceof StoreUnavailableError)) logger.error(what, stackOf(error));
}
