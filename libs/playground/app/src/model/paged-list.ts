import { problemOf, type Problem } from './problems.js';
import { Store } from './store.js';

export interface ListView<Item, Filter> {
  filter: Filter;
  items: Item[];
  hasMore: boolean;
  loaded: boolean;
  /** Why the last read failed. */
  problem?: Problem;
  /** Why the user's last change failed. */
  refusal?: Problem;
}

export interface PageQuery {
  cursor?: string;
  limit: number;
}

const PAGE_SIZE = 30;
const MAX_PAGE_SIZE = 200;

/** A list that the server gives in pages. Failures are shown in the list, so no method rejects. */
export abstract class PagedList<Item, Filter> {
  readonly view: Store<ListView<Item, Filter>>;
  private wanted = PAGE_SIZE;
  private newestRead = 0;

  constructor(filter: Filter) {
    this.view = new Store<ListView<Item, Filter>>({ filter, items: [], hasMore: false, loaded: false });
  }

  /** Whether reading it again may show something else, without this page having done anything. */
  get expectsChange(): boolean {
    return this.view.get().problem?.isTransient ?? false;
  }

  /** Reads again as many items as are shown. */
  async refresh(): Promise<void> {
    const read = ++this.newestRead;
    const { filter } = this.view.get();
    const items: Item[] = [];
    let cursor: string | undefined;
    try {
      // A page of a search can be short, and still not be the last.
      do {
        const limit = Math.min(this.wanted - items.length, MAX_PAGE_SIZE);
        const page = await this.readPage(filter, { cursor, limit });
        if (read !== this.newestRead) return;
        items.push(...page.items);
        cursor = page.nextCursor;
      } while (cursor && items.length < this.wanted);
      this.view.update({ items, hasMore: cursor !== undefined, loaded: true, problem: undefined });
    } catch (error) {
      if (read === this.newestRead) this.view.update({ problem: problemOf(error) });
    }
  }

  showMore(): Promise<void> {
    this.wanted = this.view.get().items.length + PAGE_SIZE;
    return this.refresh();
  }

  setFilter(changes: Partial<Filter>): Promise<void> {
    this.wanted = PAGE_SIZE;
    this.view.update({ filter: { ...this.view.get().filter, ...changes }, refusal: undefined });
    return this.refresh();
  }

  dismissRefusal(): void {
    this.view.update({ refusal: undefined });
  }

  protected abstract readPage(filter: Filter, page: PageQuery): Promise<{ items: Item[]; nextCursor?: string }>;

  /** Resolves, once the list shows the result, to whether the server accepted the request. */
  protected async write(request: Promise<unknown>): Promise<boolean> {
    const problem = await request.then(() => undefined, problemOf);
    this.view.update({ refusal: problem && { ...problem, isTransient: false } });
    await this.refresh();
    return !problem;
  }
}
