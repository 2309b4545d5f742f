import type { AguiClient, ApprovalAnswer, ApprovalListQuery, ApprovalView } from 'nestjs-agui/client';
import { PagedList, type PageQuery } from './paged-list.js';

type InboxFilter = Required<Pick<ApprovalListQuery, 'status'>>;

/** Other users' calls that this user may decide. */
export class Inbox extends PagedList<ApprovalView, InboxFilter> {
  constructor(private readonly client: AguiClient) {
    super({ status: 'pending' });
  }

  decide(id: string, answer: ApprovalAnswer): Promise<boolean> {
    return this.write(this.client.decideApproval(id, answer));
  }

  protected async readPage(
    filter: InboxFilter,
    page: PageQuery,
  ): Promise<{ items: ApprovalView[]; nextCursor?: string }> {
    const { approvals, nextCursor } = await this.client.listApprovals({ ...filter, ...page });
    return { items: approvals, nextCursor };
  }
}
