import { AguiException } from '../protocol/errors.js';

/** The store takes no work at all for now, whoever asks. The module waits for it to come back. */
export class StoreUnavailableError extends AguiException {
  constructor(cause?: unknown) {
    super(503, 'database_unavailable', 'The database cannot be reached. Try again shortly.', { cause });
  }
}

/** One statement took longer than the store allows. Other work may well succeed. */
export class StoreTimeoutError extends AguiException {
  constructor(cause?: unknown) {
    super(503, 'database_unavailable', 'The database took too long over this request.', { cause });
  }
}
