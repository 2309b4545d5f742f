import { Injectable } from '@nestjs/common';
import { HandlerWorker } from '../jobs/handler.worker.js';
import type { JobData } from '../jobs/jobs.js';
import { UserLoader } from '../runs/user-loader.js';
import { EndingHandlers } from './ending-handlers.js';
import { EndingStore } from './ending.store.js';

/** Tells one of the app's handlers of one run's end. */
@Injectable()
export class EndingWorker extends HandlerWorker<'endings'> {
  readonly queue = 'endings';

  constructor(
    private readonly store: EndingStore,
    private readonly handlers: EndingHandlers,
    private readonly users: UserLoader,
  ) {
    super();
  }

  protected async tell(data: JobData['endings']): Promise<void> {
    const ending = await this.store.read(data);
    if (!ending) return;
    const { owner, ...ended } = ending;
    await this.handlers.call(data.handler, { ...ended, user: await this.users.findOrBare(owner) });
  }
}
