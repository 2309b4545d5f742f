import type { Job } from 'pg-boss';
import { from, lastValueFrom, throwError, timeout } from 'rxjs';
import type { JobHandler } from './job-consumer.js';
import type { JobData } from './jobs.js';

const AT_ONCE = 20;
/** A handler that hangs would hold its place for good. */
const TIME_LIMIT_MS = 60_000;

/** Works on a queue whose jobs each call one of the app's handlers. */
export abstract class HandlerWorker<Name extends 'endings' | 'approvals'> implements JobHandler<Name> {
  abstract readonly queue: Name;

  room(inHand: number): number {
    return AT_ONCE - inHand;
  }

  handle({ data }: Job<JobData[Name]>): Promise<void> {
    const late = (): Error => new Error(`${data.handler} took longer than ${TIME_LIMIT_MS} ms.`);
    return lastValueFrom(from(this.tell(data)).pipe(timeout({ first: TIME_LIMIT_MS, with: () => throwError(late) })));
  }

  protected abstract tell(data: JobData[Name]): Promise<void>;
}
