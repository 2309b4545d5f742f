import { Injectable } from '@nestjs/common';
import type { Job } from 'pg-boss';
import { from, lastValueFrom, throwError, timeout } from 'rxjs';
import type { JobHandler } from '../jobs/job-consumer.js';
import type { JobData } from '../jobs/jobs.js';
import { bareUser, UserLoader } from '../runs/user-loader.js';
import { EndingHandlers } from './ending-handlers.js';
import { EndingStore } from './ending.store.js';

const AT_ONCE = 20;
/** A handler that hangs would hold its place for good. */
const TIME_LIMIT_MS = 60_000;

/** Tells one of the app's handlers of one run's end. */
@Injectable()
export class EndingWorker implements JobHandler<'endings'> {
  readonly queue = 'endings';

  constructor(
    private readonly store: EndingStore,
    private readonly handlers: EndingHandlers,
    private readonly users: UserLoader,
  ) {}

  room(inHand: number): number {
    return AT_ONCE - inHand;
  }

  handle({ data }: Job<JobData['endings']>): Promise<void> {
    const late = (): Error => new Error(`${data.handler} took longer than ${TIME_LIMIT_MS} ms.`);
    return lastValueFrom(from(this.tell(data)).pipe(timeout({ first: TIME_LIMIT_MS, with: () => throwError(late) })));
  }

  private async tell(data: JobData['endings']): Promise<void> {
    const ending = await this.store.read(data);
    if (!ending) return;
    const { owner, ...ended } = ending;
    await this.handlers.call(data.handler, { ...ended, user: (await this.users.find(owner)) ?? bareUser(owner) });
  }
}
