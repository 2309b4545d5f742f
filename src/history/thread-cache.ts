import { Injectable } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import { v7 as timeOrderedUuid } from 'uuid';
import { AguiSettings } from '../config/options.js';
import { SessionRepository } from '../sessions/session.repository.js';
import { keyText, type StoredRun, type ThreadKey, type ThreadOwner } from '../sessions/stored.js';
import { ThreadTree } from './thread-tree.js';

const IDLE_MS = 5 * 60_000;
/** About what a tree's objects and indexes take beside its text. */
const TREE_BYTES = 4096;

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

  /** The thread as it is stored now. */
  async load(key: ThreadKey): Promise<CurrentThread> {
    const cached = this.peek(key);
    const known = cached?.head;
    const stored = await this.repository.runs.load(key, known);
    // A commit or another load has extended the cached tree meanwhile, so what was read no longer follows it.
    if (stored?.partial && cached!.size !== known!.seq) return this.load(key);
    if (!stored?.partial) this.forget(key);
    if (!stored) return { tree: newThread(key), newer: [] };

    const tree = stored.partial ? cached! : new ThreadTree(stored.threadPk, key);
    // The interrupts already show what a running run decided, so they cannot join a tree that ends before it.
    if (stored.runs.at(-1)?.status === 'running') return { tree, newer: stored.runs };
    tree.add(stored.runs, stored.interrupts);
    this.keep(key, tree);
    return { tree, newer: [] };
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
}
