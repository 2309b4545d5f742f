import type { AguiClient, ThreadChanges, ThreadList as ThreadPage } from 'nestjs-agui/client';
import { errorText } from './format.js';
import { Store } from './store.js';

interface ThreadListView extends ThreadPage {
  archived: boolean;
  loaded: boolean;
  problem?: string;
}

const PAGE_SIZE = 30;

/** The sidebar's threads. Failures are shown in the list, so no method rejects. */
export class ThreadList {
  readonly view = new Store<ThreadListView>({ threads: [], archived: false, loaded: false });
  private newestRead = 0;

  constructor(private readonly client: AguiClient) {}

  refresh(): Promise<boolean> {
    return this.read();
  }

  loadMore(): Promise<boolean> {
    return this.read(this.view.get().nextCursor);
  }

  showArchived(archived: boolean): Promise<boolean> {
    this.view.set({ threads: [], archived, loaded: false });
    return this.read();
  }

  async change(threadId: string, changes: ThreadChanges): Promise<boolean> {
    return (await this.attempt(() => this.client.updateThread(threadId, changes))) && this.read();
  }

  async remove(threadId: string): Promise<boolean> {
    const removed = await this.attempt(() => this.client.deleteThread(threadId));
    if (removed) void this.read();
    return removed;
  }

  private read(cursor?: string): Promise<boolean> {
    const read = ++this.newestRead;
    const { archived, threads } = this.view.get();
    return this.attempt(async () => {
      const page = await this.client.listThreads({ archived, cursor, limit: PAGE_SIZE });
      if (read !== this.newestRead) return;
      this.view.set({ ...page, threads: [...(cursor ? threads : []), ...page.threads], archived, loaded: true });
    });
  }

  private async attempt(action: () => Promise<unknown>): Promise<boolean> {
    try {
      await action();
      return true;
    } catch (error) {
      this.view.update({ problem: errorText(error) });
      return false;
    }
  }
}
