import { HttpException } from '@nestjs/common';
import { MissingKeyError } from '../../../../src/encryption/errors.js';
import { runFailure, safeError, type SafeError } from '../../../../src/protocol/errors.js';
import { StoreUnavailableError } from '../../../../src/sessions/errors.js';
import { report } from '../jobs/log.js';

/** With the queue's backoff, about five minutes. */
const TRIES = 10;
/** This replica cannot take the run now, which says nothing against the run. */
const BUSY = new Set(['thread_busy', 'run_withdrawn', 'too_many_runs', 'too_many_bytes', 'shutting_down']);

export function isBusy(error: unknown): boolean {
  return error instanceof HttpException && BUSY.has((error as { code?: string }).code ?? '');
}

/** What a run that could not be started fails with. Throws the error instead if another try may do better. */
export function finalFailure(error: unknown, retries: number): SafeError {
  if (error instanceof StoreUnavailableError || error instanceof MissingKeyError) throw error;
  const refusal = safeError(error);
  if (refusal) return refusal;
  if (retries < TRIES) throw error;
  report('A run could not be started, and has failed', error);
  return runFailure('agent_error');
}
