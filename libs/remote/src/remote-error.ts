import type { RunErrorEvent } from '@ag-ui/core';
import { AguiRunError } from '../../../src/index.js';
import { failedRun, providerError } from '../../adapter/src/index.js';

const messages = {
  remote_unreachable: 'The remote agent could not be reached.',
  remote_refused: 'The remote agent refused the request.',
  remote_timeout: 'The remote agent did not answer in time.',
  remote_invalid: 'The remote agent sent something that is not AG-UI.',
  remote_too_large: 'The remote agent sent too much.',
  remote_incomplete: 'The remote agent stopped before it had finished.',
  remote_failed: 'The remote agent failed.',
};

/** Clients get the code and its fixed message. Only the log gets the detail. */
export function remoteError(code: keyof typeof messages, detail: unknown): AguiRunError {
  return new AguiRunError(code, messages[code], { cause: typeof detail === 'string' ? new Error(detail) : detail });
}

/** Statuses that say "try again later". Any other may come from the remote's own guard or bug, not from its model. */
const busyStatuses = new Set<unknown>([429, 502, 503, 504, 529]);

/** The true ending for an HTTP status that has one. It takes the wait from the headers, and never reads the body. */
export function busyError(status: unknown, headers: object, detail: string): AguiRunError | undefined {
  if (!busyStatuses.has(status)) return undefined;
  const { code, metadata } = providerError({ status, headers })!;
  return new AguiRunError(code, 'The remote agent is busy. Try again later.', { cause: new Error(detail), metadata });
}

const trueEndings = [
  'output_truncated',
  'content_filtered',
  'stream_cut',
  'context_overflow',
  'rate_limited',
  'provider_unavailable',
  'provider_refused',
] as const;

/** The remote's RUN_ERROR in our own words. It may use one of our codes, or quote the error of its provider. */
export function reportedError({ code, message, metadata }: RunErrorEvent): AguiRunError {
  const cause = new Error(`The remote said ${quote(message)}${code ? `, with the code ${quote(code)}` : ''}.`);
  const ending = trueEndings.find((known) => known === code);
  if (!ending) return providerError(cause) ?? remoteError('remote_failed', cause);
  const retryAfterMs: unknown = metadata?.retryAfterMs;
  return failedRun(ending, cause, Number.isFinite(retryAfterMs) ? { retryAfterMs } : undefined);
}

/** The remote's own words, made fit for one line of a log. */
export function quote(text: unknown): string {
  return JSON.stringify(String(text).slice(0, 500));
}
