import { EventType, type AGUIEvent, type RunAgentInput } from '@ag-ui/core';
import { isRecord, type ClosingEvent } from '../../adapter/src/index.js';
import type { RemoteReply } from './remote-reply.js';
import { SentHistory } from './sent-history.js';

/** How long a stream that stays open after a closing event gets to send a late RUN_ERROR or another run. */
const QUIET_MS = 100;
/** The same after what looks like a replay, since the requested run should still be coming. */
const QUIET_AFTER_REPLAY_MS = 2_000;

/**
 * A stream may hold several runs, and only the last one answers the request. Many servers make up their own run ids,
 * so which run is the last shows only when the stream ends. Until then, a closing event is kept from the reply.
 */
export class RunSequence {
  /** Resolves when no run has followed a closing event for a while. */
  readonly quiet: Promise<void>;
  private resolveQuiet!: () => void;
  private timer?: NodeJS.Timeout;
  private readonly history: SentHistory;
  private closing?: ClosingEvent;
  private hasOtherRunId = false;
  private hasOurThreadId = false;
  /** Events that may repeat the history, or may come from a server that reuses its ids. */
  private held: AGUIEvent[] = [];
  private ended = false;

  constructor(
    private readonly input: RunAgentInput,
    private readonly reply: RemoteReply,
  ) {
    this.history = new SentHistory(input.messages);
    this.quiet = new Promise((resolve) => (this.resolveQuiet = resolve));
  }

  get isClosed(): boolean {
    return this.closing !== undefined;
  }

  readonly receive = (candidate: unknown): void => {
    if (this.ended) return;
    if (!isRecord(candidate) || typeof candidate.type !== 'string') return this.reply.warn('none', 'not an event');
    const event = candidate as AGUIEvent;
    if (event.type === EventType.RUN_STARTED) {
      if (this.closing) this.finishEarlierRun(this.closing);
      this.hasOtherRunId = event.runId !== this.input.runId;
      this.hasOurThreadId = event.threadId === this.input.threadId;
    } else if (this.closing) {
      if (event.type === EventType.RUN_ERROR && this.closing.type === EventType.RUN_FINISHED) {
        this.closing = { ...event, usage: event.usage ?? this.closing.usage };
      } else this.reply.warn(event.type, 'it follows the closing event');
    } else if (event.type === EventType.RUN_FINISHED || event.type === EventType.RUN_ERROR) {
      this.closing = event;
      this.awaitQuiet();
    } else if (this.held.length || (this.hasOtherRunId && this.history.has(event))) {
      this.held.push(event);
    } else this.reply.receive(event);
  };

  /** Stops listening. The current run was the requested one, so all that it said is new. */
  end(): void {
    this.ended = true;
    clearTimeout(this.timer);
    for (const event of this.held) this.reply.receive(event);
    if (this.closing) this.reply.receive(this.closing);
  }

  private finishEarlierRun(closing: ClosingEvent): void {
    clearTimeout(this.timer);
    this.closing = undefined;
    for (const event of this.history.withoutRepeats(this.held.splice(0))) this.reply.receive(event);
    this.reply.finishEarlierRun(closing);
  }

  private awaitQuiet(): void {
    const ms = this.hasOtherRunId && this.hasOurThreadId ? QUIET_AFTER_REPLAY_MS : QUIET_MS;
    // A busy process runs its timers before it reads its sockets, so let it read once more.
    this.timer = setTimeout(() => (this.timer = setTimeout(this.resolveQuiet, 1)), ms);
  }
}
