import { from, type Observable } from 'rxjs';
import type { AguiSettings, WhenBusy } from '../../config/options.js';
import { newThread, type ThreadCache } from '../../history/thread-cache.js';
import type { ThreadTree } from '../../history/thread-tree.js';
import { sizeOf, type MemoryAccount, type MemoryBudget } from '../../memory/memory-budget.js';
import { refusal } from '../../protocol/errors.js';
import type { RunRef } from '../../sessions/stored.js';
import type { ActiveRuns } from '../active/active-runs.js';
import type { QueuedRun, RunQueue } from '../active/run-queue.js';
import { repeats, type RunCommand, type RunScope } from '../command/run-command.js';
import { shuttingDown, type RunControl } from '../command/run-control.js';
import type { Repeat } from '../planning/plan.js';
import { AFTER_ALL, type RunFollower } from '../streaming/run-follower.js';

/** Clients stop a run and post the next at once, so a busy thread gets this long before the 409. */
const BUSY_WAIT_MS = 2000;

export interface ClaimServices {
  queue: RunQueue;
  activeRuns: ActiveRuns;
  cache: ThreadCache;
  follower: RunFollower;
  budget: MemoryBudget;
  settings: AguiSettings;
}

/** One command's wait for its thread: behind this replica's earlier commands, then behind any run in progress. */
export class ThreadClaim implements QueuedRun {
  /** It has met another run or command on its thread. */
  waited = false;
  /** The thread that it waited on, to notice a deletion meanwhile. */
  private waitedOn?: string;
  /** What the command holds in memory: its input, and then its part of the thread. */
  readonly memory: MemoryAccount;
  private readonly arrivedAt = performance.now();

  constructor(
    private readonly services: ClaimServices,
    readonly command: RunCommand,
    readonly control: RunControl,
    private readonly whenBusy: WhenBusy,
    private readonly queued: RunScope['queued'],
  ) {
    this.memory = services.budget.open(command.key);
  }

  /** Joins the thread's line. Returns a promise only if there is something to wait for. */
  enter(): Promise<void> | undefined {
    this.memory.hold(sizeOf(this.command.input));
    const turn = this.services.queue.enter(this);
    return turn && this.wait(from(turn));
  }

  leave(): void {
    this.services.queue.leave(this);
  }

  /** The thread as this replica remembers it, or an empty one if the transcript looks new. Either may be wrong. */
  cached(): ThreadTree | undefined {
    const { key, input } = this.command;
    if (this.queued || this.services.activeRuns.on(key)) return undefined;
    const looksNew = !input.messages.some(({ role }) => role === 'assistant' || role === 'tool');
    return this.services.cache.peek(key) ?? (looksNew ? newThread(key) : undefined);
  }

  /**
   * The thread as it is stored, once no run is in progress on it; or that run, if the command repeats it. It has more
   * runs than `incomplete`, a tree that lacked some which the plan needs.
   */
  async load(incomplete?: ThreadTree): Promise<ThreadTree | Repeat> {
    const { activeRuns, cache, queue } = this.services;
    const { command } = this;
    for (;;) {
      this.throwIfRefused();
      const local = activeRuns.on(command.key);
      if (local) {
        if (repeats(command, local.command.input.runId, local.command.requestDigest))
          return { kind: 'events', run: local.lease };
        await this.waitForEnd(local.lease);
        continue;
      }
      const { tree, newer } = await (incomplete
        ? cache.loadMore(command.key, incomplete, this.memory.reserve)
        : cache.load(command.key, this.memory.reserve));
      // The store begins a queued run only while it waits, so without this the executor would try for ever.
      if (this.queued && (this.queued.threadPk !== tree.threadPk || !(await this.queued.isWaiting())))
        this.control.abort('stop');
      // Deleted through another replica. What waited for it must not bring it back.
      if (this.waitedOn && this.waitedOn !== tree.threadPk) queue.withdraw('deleted', () => true, command.key);
      this.throwIfRefused();
      const running = newer.at(-1);
      if (!running) return tree;
      if (repeats(command, running.runId, running.input.requestDigest))
        return { kind: 'events', run: tree.refOf(running) };
      await this.waitForEnd(tree.refOf(running));
    }
  }

  throwIfRefused(): void {
    if (this.services.activeRuns.isDraining) throw shuttingDown();
    this.control.throwIfWithdrawn();
  }

  private async waitForEnd(run: RunRef): Promise<void> {
    this.waitedOn = run.threadPk;
    if (this.whenBusy === 'supersede') await this.services.activeRuns.stop(run, 'superseded');
    await this.wait(this.services.follower.follow(run, AFTER_ALL));
  }

  private wait(until: Observable<unknown>): Promise<void> {
    this.waited = true;
    this.control.onWait?.();
    const patienceMs = this.whenBusy === 'reject' ? BUSY_WAIT_MS : this.services.settings.limits.runMs;
    const busy = (): Error => refusal('thread_busy', 'This thread has a run in progress. Wait for it, or stop it.');
    return this.control.wait(until, Math.max(0, this.arrivedAt + patienceMs - performance.now()), busy);
  }
}
