import type { Job } from 'pg-boss';
import type { JobHandler } from './job-consumer.js';
import type { JobData } from './jobs.js';
import { withinTimeLimit } from './time-limit.js';

const AT_ONCE = 20;

/** Works on a queue whose jobs each call one of the app's handlers. */
export abstract class HandlerWorker<Name extends 'endings' | 'approvals'> implements JobHandler<Name> {
  abstract readonly queue: Name;

  room(inHand: number): number {
    return AT_ONCE - inHand;
  }

  handle({ data }: Job<JobData[Name]>): Promise<void> {
    return withinTimeLimit(data.handler, this.tell(data));
  }

  protected abstract tell(data: JobData[Name]): Promise<void>;
}
