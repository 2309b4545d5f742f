import { Injectable } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import { AguiSettings } from '../../config/options.js';
import { refusal } from '../../protocol/errors.js';
import { EMPTY_STATE } from '../../protocol/state-document.js';
import { SessionRepository } from '../../sessions/session.repository.js';
import type { StoredRun, ThreadKey } from '../../sessions/stored.js';
import { ThreadTree } from './thread-tree.js';

const IDLE_MS = 5 * 60_000;
/** About what a tree's objects and indexes take beside its text. */
const TREE_BYTES = 4096;

export function keyText({ tenant, userId, threadId }: ThreadKey): string {
  // None of the three can hold a control character.
  return `${tenant}\n${userId}\n${threadId}`;
}

/**
 * Recent threads, so that a turn reads only the runs that this replica has not seen. An entry can be stale,
 * but no run begins on one: the store takes a run only after the one that it was planned on.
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

  /** The thread as it is stored now, and its running run if it has one. */
  async load(key: ThreadKey): Promise<{ tree: ThreadTree; active?: StoredRun }> {
    const cached = this.peek(key);
    const stored = await this.repository.loadRuns(
      key,
      cached?.thread ? { thread: cached.thread, seq: cached.size } : undefined,
    );
    const tree = cached && cached.thread === stored?.thread ? cached : new ThreadTree();
    if (!stored) {
      this.forget(key);
      return { tree };
    }
    tree.thread = stored.thread;
    for (const run of stored.runs) if (run.status !== 'running') tree.add(run);
    this.keep(key, tree);
    return { tree, active: stored.runs.find((run) => run.status === 'running') };
  }

  keep(key: ThreadKey, tree: ThreadTree): void {
    // Set anew, because the cache does not weigh again a value that it already holds.
    this.forget(key);
    this.trees.set(keyText(key), tree, { size: TREE_BYTES + 2 * tree.weight });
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

  async state(thread: string | undefined, key: string | undefined): Promise<string> {
    if (thread === undefined || key === undefined) return EMPTY_STATE;
    const json = await this.repository.readState(thread, key);
    if (json === undefined) throw refusal('thread_not_found', 'The thread was deleted.');
    return json;
  }
}
