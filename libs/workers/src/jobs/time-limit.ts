import { from, lastValueFrom, throwError, timeout } from 'rxjs';

const TIME_LIMIT_MS = 60_000;

/** For the app's own code, which would hold a job and its place for good if it hung. */
export function withinTimeLimit<T>(what: string, work: Promise<T>): Promise<T> {
  const late = (): Error => new Error(`${what} took longer than ${TIME_LIMIT_MS} ms.`);
  return lastValueFrom(from(work).pipe(timeout({ first: TIME_LIMIT_MS, with: () => throwError(late) })));
}
