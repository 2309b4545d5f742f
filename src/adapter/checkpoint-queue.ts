import { setImmediate } from 'node:timers/promises';

export interface CheckpointWriter {
  /** Takes a snapshot of the framework's progress, and passes it to `context.checkpoint`. */
  write(): Promise<void>;
  /** Whether some work is under way, so that the next call of `flush` may be a long time off. */
  isBusy(): boolean;
  /** Whether this is no place to go on from. Only `save` is heeded then. */
  isBarred(): boolean;
}

/** The checkpoints of a framework whose branches run side by side. They take turns, and those that wait share one. */
export class CheckpointQueue {
  private hasNews = false;
  private next?: Promise<void>;
  private latest: Promise<void> = Promise.resolve();

  constructor(private readonly writer: CheckpointWriter) {}

  /** Says that some work has finished. The next `flush` stores that, or else it is stored in the background. */
  note(): void {
    this.hasNews = true;
    // A failure is not lost: every later `flush` and `save` rejects with it.
    void setImmediate().then(() => (this.writer.isBusy() ? this.flush().catch(() => undefined) : undefined));
  }

  /** Resolves once what was noted is stored. */
  flush(): Promise<void> {
    return this.hasNews && !this.writer.isBarred() ? this.save() : this.latest;
  }

  save(): Promise<void> {
    return (this.next ??= this.latest =
      this.latest.then(async () => {
        // By then, the framework has done what follows at once from the work that ended.
        await setImmediate();
        this.next = undefined;
        this.hasNews = false;
        await this.writer.write();
      }));
  }
}
