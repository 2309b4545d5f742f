import { randomUUID } from 'node:crypto';
import { setImmediate, setTimeout } from 'node:timers/promises';
import { BasePlugin } from '@google/adk';
import { CheckpointQueue, type AgentWriter, type ReplyWriter } from '../../adapter/src/index.js';
import { ReplayLog } from './replay-log.js';
import type { AdkContext, AdkItem, Progress } from './types.js';

const POLL_MS = 5;

/** Notes that an event is on its way through the app's plugins, until whoever shows it says otherwise. */
class EventArrivals extends BasePlugin {
  isPassing = false;

  constructor() {
    super('agui_arrivals');
  }

  override onEventCallback(): Promise<undefined> {
    this.isPassing = true;
    return Promise.resolve(undefined);
  }
}

/** The checkpoints of one durable run, which its subagents share. */
export class Durability {
  readonly id: string;
  readonly log: ReplayLog;
  /** The model calls, own tools and code of the app's that are at work. A deploy waits for them. */
  readonly busy = new Set<object>();
  /** The calls whose own tools are at work. */
  readonly started = new Set<string>();
  /** By a call that was made inside a tool, the calls that it is lost with. */
  readonly innerCalls = new Map<string, string[]>();
  /** The replies that the log holds. A next attempt takes back the others. */
  readonly keptReplies = new Set<ReplyWriter | undefined>();
  /** Goes first among the served tree's plugins. */
  readonly arrivals = new EventArrivals();
  hasReadInput: () => boolean = () => false;
  private readonly checkpoints: CheckpointQueue<AdkItem>;
  private closed = false;

  /** `base` is the rest of a checkpoint's item. */
  constructor(
    private readonly context: AdkContext,
    private readonly writer: AgentWriter,
    base: AdkItem,
    earlier: Progress | undefined,
  ) {
    this.id = earlier?.id ?? randomUUID();
    this.log = new ReplayLog(earlier?.work);
    this.checkpoints = new CheckpointQueue(context, writer, {
      isBusy: () => this.busy.size > 0,
      isBarred: () => this.closed,
      snapshot: async () => ({
        items: [{ ...base, progress: this.progress }],
        inFlight: this.busy.size > 0 ? [] : undefined,
      }),
    });
    context.noteUnchecked(() =>
      writer.replies.flatMap((reply) => (this.keptReplies.has(reply) ? [] : reply.messageIds)),
    );
    if (earlier) this.settle(earlier);
  }

  get isAborted(): boolean {
    return this.writer.signal.aborted;
  }

  /** Says that some work is in the log now. */
  note(): void {
    this.checkpoints.note();
  }

  /** Resolves once the log is stored, or else the run is aborted. */
  async flush(): Promise<void> {
    await this.caughtUp();
    await this.checkpoints.flush().catch(() => undefined);
  }

  /** A `Workflow`'s nodes run ahead of the runner, which shows their events and adds them to the session. */
  async caughtUp(): Promise<void> {
    await setImmediate();
    while (this.arrivals.isPassing && !this.isAborted) await setTimeout(POLL_MS);
  }

  /** Throws if the run was aborted, as by a failed checkpoint, since ADK then leaves in silence. */
  close(): void {
    this.closed = true;
    this.writer.signal.throwIfAborted();
  }

  private get progress(): Progress {
    const { calls } = this.writer;
    const isLost = (parents: string[]): boolean => parents.some((id) => this.started.has(id));
    return {
      id: this.id,
      runId: this.context.run.runId,
      work: this.log.work,
      calls: [...calls].map(([id, { name, phase }]) => [id, name, phase === 'answered']),
      abandoned: [...this.innerCalls].flatMap(([id, parents]) => (isLost(parents) ? id : [])),
      hasReadInput: this.hasReadInput(),
    };
  }

  /** Closes the calls that an earlier attempt has left half done. */
  private settle({ calls, abandoned }: Progress): void {
    const { writer } = this;
    for (const [id, name, isAnswered] of calls) writer.calls.set(id, { name, phase: isAnswered ? 'answered' : 'sent' });
    for (const id of abandoned) writer.missingResult(id, 'unknown');
  }
}
