import { Injectable } from '@nestjs/common';
import { ApprovalViews } from '../../../../src/threads/approval-views.js';
import { HandlerWorker } from '../jobs/handler.worker.js';
import type { JobData } from '../jobs/jobs.js';
import { UserLoader } from '../runs/user-loader.js';
import { ApprovalHandlers } from './approval-handlers.js';
import { ApprovalQueue } from './approval-queue.js';

/** Tells one of the app's handlers of one new approval. */
@Injectable()
export class ApprovalWorker extends HandlerWorker<'approvals'> {
  readonly queue = 'approvals';

  constructor(
    private readonly approvals: ApprovalQueue,
    private readonly handlers: ApprovalHandlers,
    private readonly users: UserLoader,
    private readonly views: ApprovalViews,
  ) {
    super();
  }

  protected async tell({ id, handler }: JobData['approvals']): Promise<void> {
    const stored = await this.approvals.find(id);
    if (!stored) return;
    const user = await this.users.findOrBare(stored.owner);
    await this.handlers.call(handler, { user, approval: await this.views.record(stored) });
  }
}
