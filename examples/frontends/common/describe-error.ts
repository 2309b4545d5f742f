import { AguiHttpError } from 'nestjs-agui/client';

export function isThreadGone(error: unknown): boolean {
  return error instanceof AguiHttpError && error.code === 'thread_not_found';
}

/** A failed request in words for the user. */
export function describeError(error: unknown): string {
  // This is how fetch reports a network failure.
  if (error instanceof TypeError) return 'The server cannot be reached. Check your connection.';
  if (isThreadGone(error)) return 'This chat has been deleted, or it is not yours.';
  if (error instanceof AguiHttpError && error.status === 401) return 'The token is wrong or has expired.';
  if (error instanceof AguiHttpError && error.status >= 500) return `The server has a problem (${error.status}).`;
  return error instanceof Error ? error.message : String(error);
}
