import { Logger } from '@nestjs/common';
import { AguiException, REFUSALS } from '../protocol/errors.js';

/** This server lacks the key of a stored value. Another may have it, so the value must be left as it is. */
export class MissingKeyError extends AguiException {
  constructor(message: string) {
    super(REFUSALS.key_missing, 'key_missing', message);
  }
}

/** The key is right, but the value was changed, or was encrypted for another owner, thread or column. */
export class UnreadableDataError extends AguiException {
  constructor(what: string) {
    const message = `The stored ${what} cannot be decrypted. It is damaged, or it was moved from another owner or thread.`;
    super(REFUSALS.data_unreadable, 'data_unreadable', message);
  }
}

export function isUndecryptable(error: unknown): error is MissingKeyError | UnreadableDataError {
  return error instanceof MissingKeyError || error instanceof UnreadableDataError;
}

/** Nest logs no HTTP exception, and these two need an operator. */
export function logged<T extends Error>(error: T): T {
  new Logger('AguiEncryption').error(error.message);
  return error;
}
