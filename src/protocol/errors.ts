import { STATUS_CODES } from 'node:http';
import { HttpException } from '@nestjs/common';

/** Every code that the module refuses a request with, and its HTTP status. */
export const REFUSALS = {
  invalid_json: 400,
  invalid_input: 400,
  unsupported_attachment: 400,
  unknown_interrupt: 400,
  invalid_answer: 400,
  streaming_unsupported: 400,
  background_unsupported: 400,
  unauthorized: 401,
  forbidden: 403,
  agent_not_found: 404,
  thread_not_found: 404,
  run_not_found: 404,
  attachment_not_found: 404,
  approval_not_found: 404,
  schedule_not_found: 404,
  thread_busy: 409,
  run_withdrawn: 409,
  answer_too_late: 409,
  limit_exceeded: 413,
  unsupported_media_type: 415,
  too_many_runs: 429,
  too_many_bytes: 429,
  queue_full: 429,
  too_many_schedules: 429,
  key_missing: 500,
  data_unreadable: 500,
  database_unavailable: 503,
  shutting_down: 503,
} as const;

/** Every code that the module itself ends a run with, and the message that clients get. */
export const RUN_FAILURES = {
  agent_error: 'The agent failed.',
  stream_cut: 'The agent stopped before it finished.',
  output_truncated: 'The model reached its limit of output tokens.',
  content_filtered: "The model's provider blocked the request or the answer.",
  context_overflow: 'The conversation is too long for the model.',
  rate_limited: "The model's provider is limiting requests. Try again later.",
  provider_unavailable: "The model's provider is unavailable. Try again later.",
  provider_refused: "The model's provider refused the request.",
  run_lost: 'The server that ran this agent went away.',
  database_unavailable: 'The run could not be stored.',
  output_not_stored: 'The database refused what this run produced, so only an excerpt was kept.',
  thread_not_found: 'The thread was deleted.',
} as const;

/** An HTTP error in Nest's JSON shape, plus a stable `code`. */
export class AguiException extends HttpException {
  constructor(
    status: number,
    readonly code: string,
    message: string,
    options?: ErrorOptions,
  ) {
    super({ statusCode: status, error: STATUS_CODES[status], message, code }, status, options);
  }
}

export function refusal(code: keyof typeof REFUSALS, message: string, options?: ErrorOptions): AguiException {
  return new AguiException(REFUSALS[code], code, message, options);
}

export function threadNotFound(): AguiException {
  return refusal('thread_not_found', 'There is no such thread.');
}

const RUN_ERROR = Symbol.for('nestjs-agui:run-error');

/** Ends a run with a message that is safe to show. Put the detail in `cause`, which only the log gets. */
export class AguiRunError extends Error {
  /** JSON that clients get as the `metadata` of RUN_ERROR. */
  readonly metadata?: Record<string, unknown>;

  constructor(
    readonly code: string,
    message: string,
    options?: ErrorOptions & { metadata?: Record<string, unknown> },
  ) {
    super(message, options);
    this.metadata = options?.metadata;
    // A mark rather than instanceof, since an app can load both builds of this package.
    Object.defineProperty(this, RUN_ERROR, { value: true });
  }
}

export interface SafeError {
  code: string;
  message: string;
  metadata?: Record<string, unknown>;
}

export function runFailure(code: keyof typeof RUN_FAILURES): SafeError {
  return { code, message: RUN_FAILURES[code] };
}

/** What a client may learn of an error, if its thrower meant it for them. */
export function safeError(error: unknown): SafeError | undefined {
  if (error instanceof HttpException) {
    const status = error.getStatus();
    if (status < 400 || status >= 500) return undefined;
    return { code: (error as Partial<AguiException>).code ?? `http_${status}`, message: error.message };
  }
  if (typeof error !== 'object' || error === null || !(RUN_ERROR in error)) return undefined;
  const { code, message, metadata } = error as unknown as AguiRunError;
  return { code, message, ...(metadata && { metadata }) };
}
