import type { AguiClient, ThreadChanges, ThreadListQuery, ThreadSummary } from 'nestjs-agui/client';
import { problemOf, type Problem } from './problems.js';
import { isUnderway } from './run-list.js';
import { ownThread } from './settings.js';
import { Store } from './store.js';

export type ThreadFilter = Pick<ThreadListQuery, 'search' | 'status'> & { archived: boolean };

interface ThreadListView {
  filter: ThreadFilter;
  threads: ThreadSummary[];
  hasMore: boolean;
  loaded: boolean;
  problem?: Problem;
}

const PAGE_SIZE = 30;
const MAX_PAGE_SIZE = 200;

/** The sidebar's threads. Failures are shown in the list, so no method rejects. */
export class ThreadList {
  readonly view = new Store<ThreadListView>({
    filter: { archived: false },
    threads: [],
    hasMore: false,
    loaded: false,
  });
  private wanted = PAGE_SIZE;
  private newestRead = 0;

  constructor(private readonly client: AguiClient) {}

  /** Whether the list may change without this page doing anything. */
  get expectsChange(): boolean {
    const { problem, threads } = this.view.get();
    return problem ? problem.isTransient : threads.some(isUnderway);
  }

  /** Reads again as many threads as are shown. */
  async refresh(): Promise<void> {
    const read = ++this.newestRead;
    const { filter } = this.view.get();
    const threads: ThreadSummary[] = [];
    let cursor: string | undefined;
    try {
      // A page of a search can be short, and still not be the last.
      do {
        const limit = Math.min(this.wanted - threads.length, MAX_PAGE_SIZE);
        const page = await this.client.listThreads({
          ...filter,
          search: filter.search?.trim() || undefined,
          cursor,
          limit,
        });
        if (read !== this.newestRead) return;
        threads.push(...page.threads);
        cursor = page.nextCursor;
      } while (cursor && threads.length < this.wanted);
      this.view.set({ filter, threads, hasMore: cursor !== undefined, loaded: true });
      if (threads[0]) ownThread.set({ threadId: threads[0].threadId, createdAt: threads[0].createdAt });
    } catch (error) {
      if (read === this.newestRead) this.view.update({ problem: problemOf(error) });
    }
  }

  showMore(): Promise<void> {
    this.wanted = this.view.get().threads.length + PAGE_SIZE;
    return this.refresh();
  }

  setFilter(changes: Partial<ThreadFilter>): Promise<void> {
    this.wanted = PAGE_SIZE;
    this.view.update({ filter: { ...this.view.get().filter, ...changes } });
    return this.refresh();
  }

  change(threadId: string, changes: ThreadChanges): Promise<boolean> {
    return this.write(this.client.updateThread(threadId, changes));
  }

  remove(threadId: string): Promise<boolean> {
    return this.write(this.client.deleteThread(threadId));
  }

  private async write(request: Promise<unknown>): Promise<boolean> {
    const problem = await request.then(() => undefined, problemOf);
    await this.refresh();
    if (problem) this.view.update({ problem: { ...problem, isTransient: false } });
    return !problem;
  }
}
