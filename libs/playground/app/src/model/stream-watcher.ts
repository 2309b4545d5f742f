import {
  EventType,
  type AgentSubscriber,
  type AGUIEvent,
  type Message,
  type RunAgentInput,
  type TokenUsage,
} from '@ag-ui/client';
import type { ProgressEntry, ProgressEvent, TurnView } from 'nestjs-agui/client';
import { logEvent, logRequest, type LogRow } from './event-log.js';

/** Time and tokens of the runs that this page has seen answer a turn. */
export interface Cost {
  ms: number;
  usage: TokenUsage[];
}

/** What the newest turn has gained since the thread was last read. */
export interface LiveTurn {
  progress: ProgressEntry[];
  /** The turn is an edit or a regeneration, so the last read describes another version of it. */
  isNewVersion: boolean;
}

/** Follows the streams of a conversation, for what their messages do not hold. */
export class StreamWatcher {
  log: LogRow[] = [];
  live?: LiveTurn;
  /** By the id of a turn's last run. */
  readonly costs = new Map<string, Cost>();
  /** As last read. The client's own list drops what a resumed turn had so far. */
  turns: TurnView[] = [];
  private requestedAt = 0;
  private runId?: string;
  /** A run that this page joins arrives all at once, so it says nothing about how long things took. */
  private isJoined = false;
  private earlierCost?: Cost;

  constructor(private readonly onChange: () => void) {}

  readonly subscriber: AgentSubscriber = {
    onRunInitialized: ({ input }) => this.begin(input),
    onEvent: ({ event, messages }) => this.take(event as AGUIEvent, messages),
    onRunFailed: () => {
      if (this.runId === undefined) this.live = undefined;
    },
  };

  /** A new read of the thread has all that the streams before it had. */
  noteRead(turns: TurnView[]): void {
    this.live = undefined;
    this.turns = turns;
  }

  private begin(input: RunAgentInput): void {
    const newest = this.turns.at(-1);
    this.isJoined = newest?.status === 'running';
    const isNewVersion = !this.isJoined && !input.resume && input.messages.at(-1)?.role === 'user';
    this.live = { progress: [], isNewVersion };
    this.earlierCost = newest && !isNewVersion ? this.costs.get(newest.runId) : undefined;
    this.requestedAt = performance.now();
    this.runId = undefined;
    this.log = this.isJoined
      ? logRequest(this.log, 'Connect', { threadId: input.threadId })
      : logRequest(this.log, 'Run', { ...input, messages: input.messages.slice(-1) });
    this.onChange();
  }

  private take(event: AGUIEvent, messages: readonly Message[]): void {
    const at = performance.now() - this.requestedAt;
    const ms = this.isJoined ? undefined : at;
    this.log = logEvent(this.log, { at, event });
    if (event.type === EventType.RUN_STARTED) this.runId = event.runId;
    if (this.runId && (event.type === EventType.RUN_FINISHED || event.type === EventType.RUN_ERROR)) {
      const { ms: earlierMs = 0, usage = [] } = this.earlierCost ?? {};
      this.costs.set(this.runId, { ms: earlierMs + (ms ?? 0), usage: [...usage, ...(event.usage ?? [])] });
    }
    if (this.live && isProgress(event)) {
      const last = messages.at(-1);
      const after = (last?.role === 'assistant' && last.toolCalls?.at(-1)?.id) || last?.id;
      this.live = { ...this.live, progress: [...this.live.progress, { after, ms, event }] };
    }
    this.onChange();
  }
}

/** The module's own custom events are not progress: a read says the same, and the page shows that. */
function isProgress(event: AGUIEvent): event is ProgressEvent {
  return event.type === EventType.CUSTOM
    ? !event.name.startsWith('nestjs-agui.')
    : /^(STEP|SUBAGENT)_/.test(event.type);
}
