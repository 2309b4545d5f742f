import type { AguiClient, ThreadChanges, ThreadListQuery, ThreadSummary } from 'nestjs-agui/client';
import { PagedList, type PageQuery } from './paged-list.js';
import { isUnderway } from './run-list.js';
import { ownThread } from './settings.js';

type ThreadFilter = Pick<ThreadListQuery, 'search' | 'status'> & { archived: boolean };

/** The sidebar's threads. */
export class ThreadList extends PagedList<ThreadSummary, ThreadFilter> {
  constructor(private readonly client: AguiClient) {
    super({ archived: false });
  }

  override get expectsChange(): boolean {
    const { problem, items } = this.view.get();
    return super.expectsChange || (!problem && items.some(isUnderway));
  }

  change(threadId: string, changes: ThreadChanges): Promise<boolean> {
    return this.write(this.client.updateThread(threadId, changes));
  }

  remove(threadId: string): Promise<boolean> {
    return this.write(this.client.deleteThread(threadId));
  }

  protected async readPage(
    filter: ThreadFilter,
    page: PageQuery,
  ): Promise<{ items: ThreadSummary[]; nextCursor?: string }> {
    const search = filter.search?.trim() || undefined;
    const { threads, nextCursor } = await this.client.listThreads({ ...filter, ...page, search });
    if (threads[0]) ownThread.set({ threadId: threads[0].threadId, createdAt: threads[0].createdAt });
    return { items: threads, nextCursor };
  }
}
