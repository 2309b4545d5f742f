import { AguiRunError } from '../../../src/index.js';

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

/** The remote's own words, made fit for one line of a log. */
export function quote(text: unknown): string {
  return JSON.stringify(String(text).slice(0, 500));
}
