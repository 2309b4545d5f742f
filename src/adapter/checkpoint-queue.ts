import { setImmediate } from 'node:timers/promises';
import type { AdapterContext, CheckpointOptions } from '../interfaces/adapter.js';
import type { AgentWriter } from './agent-writer.js';

export interface CheckpointSource<TItem> {
  /** How far the framework has come. */
  snapshot(): Promise<Pick<CheckpointOptions<TItem>, 'items' | 'inFlight'>>;
  /** Whether some work is under way, so that the next call of `flush` may be a long time off. */
  isBusy(): boolean;
  /** Whether this is no place to go on from. Only `save` is heeded then. */
  isBarred(): boolean;
}

/**
 * The checkpoints of a framework whose branches run side by side, and which repeats its unfinished work. They take
 * turns, and those that wait share one. One that fails aborts the writer's signal.
 */
export class CheckpointQueue<TItem> {
  private hasNews = false;
  private next?: Promise<void>;
  private latest: Promise<void> = Promise.resolve();

  constructor(
    private readonly context: AdapterContext<TItem>,
    private readonly writer: AgentWriter,
    private readonly source: CheckpointSource<TItem>,
  ) {}

  /** Says that some work has finished. The next `flush` stores that, or else it is stored in the background. */
  note(): void {
    this.hasNews = true;
    // A failure is not lost: every later `flush` and `save` rejects with it.
    void setImmediate().then(() => (this.source.isBusy() ? this.flush().catch(() => undefined) : undefined));
  }

  /** Resolves once what was noted is stored. */
  flush(): Promise<void> {
    return this.hasNews && !this.source.isBarred() ? this.save() : this.latest;
  }

  save(): Promise<void> {
    return (this.next ??= this.latest =
      this.latest.then(async () => {
        // By then, the framework has done what follows at once from the work that ended.
        await setImmediate();
        this.next = undefined;
        this.hasNews = false;
        await this.store();
      }));
  }

  private async store(): Promise<void> {
    try {
      // What a tool does about an abort says nothing of whether it took effect.
      this.writer.signal.throwIfAborted();
      await this.context.checkpoint!({ ...(await this.source.snapshot()), repeats: true });
    } catch (error) {
      this.writer.abort(error);
      throw error;
    }
  }
}
