import { Injectable } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import { v7 as timeOrderedUuid } from 'uuid';
import { AguiSettings } from '../config/options.js';
import type { LoadedThread } from '../sessions/run.store.js';
import { SessionRepository } from '../sessions/session.repository.js';
import { keyText, type Reserve, type StoredRun, type ThreadKey, type ThreadOwner } from '../sessions/stored.js';
import { ThreadTree } from './thread-tree.js';

const IDLE_MS = 5 * 60_000;
/** About what a tree's objects and indexes take beside its text. */
const TREE_BYTES = 4096;
const NEWEST_BRANCH_ONLY = 2 ** 31 - 1;
const MIN_MORE_RUNS = 32;

export interface CurrentThread {
  /** Empty if the thread is not stored. */
  tree: ThreadTree;
  /** If a run is in progress: the runs that the tree lacks, ending with that one. Otherwise empty. */
  newer: StoredRun[];
}

export function newThread(owner: ThreadOwner): ThreadTree {
  return new ThreadTree(timeOrderedUuid(), owner);
}

/**
 * Recent threads, so that a turn reads only the runs that this replica has not seen. An entry can be behind the
 * store, or ahead of one that has lost commits. No run begins on such an entry: the store takes a run only if the
 * thread's newest is the very run that it was planned on, with the very same ending.
 */
@Injectable()
export class ThreadCache {
  private readonly trees: LRUCache<string, ThreadTree>;

  constructor(
    private readonly repository: SessionRepository,
    settings: AguiSettings,
  ) {
    this.trees = new LRUCache({ maxSize: settings.limits.cacheBytes, ttl: IDLE_MS });
  }

  peek(key: ThreadKey): ThreadTree | undefined {
    return this.trees.get(keyText(key));
  }

  /** The thread as it is stored now: its newest branch from the last cut on, and whatever else is cached. */
  async load(key: ThreadKey, reserve?: Reserve): Promise<CurrentThread> {
    const cached = this.peek(key);
    const known = cached?.head;
    const stored = await this.repository.runs.load(key, known, { allFrom: NEWEST_BRANCH_ONLY, reserve });
    if (!stored?.partial) return this.take(key, stored);
    // A commit or another load may have extended the cached tree meanwhile, so that what was read no longer follows it.
    return cached!.size === known!.seq ? this.take(key, stored, cached) : this.load(key, reserve);
  }

  /** For a tree that threw `RunsNotLoaded`: the thread with all branches, twice as far back as that tree has them. */
  async loadMore(key: ThreadKey, { size, completeFrom }: ThreadTree, reserve?: Reserve): Promise<CurrentThread> {
    const allFrom = Math.max(1, completeFrom - Math.max(size - completeFrom, MIN_MORE_RUNS));
    return this.take(key, await this.repository.runs.load(key, undefined, { allFrom, reserve }));
  }

  keep(key: ThreadKey, tree: ThreadTree): void {
    // Set anew, because the cache does not weigh again a value that it already holds.
    this.forget(key);
    this.trees.set(keyText(key), tree, { size: TREE_BYTES + 2 * tree.characters });
  }

  forget(key: ThreadKey): void {
    this.trees.delete(keyText(key));
  }

  forgetAll(): void {
    this.trees.clear();
  }

  forgetIdle(): void {
    this.trees.purgeStale();
  }

  private take(key: ThreadKey, stored: LoadedThread | undefined, cached?: ThreadTree): CurrentThread {
    if (!cached) this.forget(key);
    if (!stored) return { tree: newThread(key), newer: [] };
    // The interrupts already show what a running run decided, so they cannot join a tree that ends before it.
    if (stored.runs.at(-1)?.status === 'running')
      return { tree: cached ?? new ThreadTree(stored.threadPk, key), newer: stored.runs };
    const tree = cached ?? new ThreadTree(stored.threadPk, key, stored.omittedIds);
    tree.add(stored.runs, stored.interrupts);
    this.keep(key, tree);
    return { tree, newer: [] };
  }
}
