import { randomUUID } from 'node:crypto';
import { EventType } from '@ag-ui/core';
import type { MediaPart } from '../protocol/attachments.js';
import type { ResultStatus } from '../protocol/call-status.js';
import { ModelStep, type CallOptions, type Emit, type Speaker } from './model-step.js';

export interface TrackedCall extends CallOptions {
  name: string;
  phase: 'streaming' | 'sent' | 'answered';
  /** The reply that made the call, and the text that the model wrote. A call of an earlier run has neither. */
  reply?: ReplyWriter;
  arguments?: string;
  result?: { text: string; status: ResultStatus };
}

/** A source that a reply rests on. `quote` is the passage of the source, and `filename` stands in for a title. */
export type Citation = Partial<Record<'url' | 'title' | 'filename' | 'quote', string | null>>;

interface CallOwner {
  calls: Map<string, TrackedCall>;
  sent(toolCallId: string): void;
}

/** One reply of an agent: a `ModelStep` whose calls the run keeps track of, with citations and generated files. */
export class ReplyWriter extends ModelStep {
  readonly subagentRunId?: string;
  private citations?: { messageId: string; seen: Set<string> };

  constructor(
    emit: Emit,
    private readonly owner: CallOwner,
    speaker: Speaker = {},
  ) {
    super(emit, speaker);
    this.subagentRunId = speaker.subagentRunId;
  }

  override startCall(toolCallId: string, name: string, options?: CallOptions): void {
    // Some providers use the id of an earlier step's call again.
    if (this.owner.calls.get(toolCallId)?.reply !== this) {
      const providerExecuted = options?.providerExecuted;
      this.owner.calls.set(toolCallId, { name, phase: 'streaming', reply: this, arguments: '', providerExecuted });
    }
    super.startCall(toolCallId, name, options);
  }

  override addArguments(toolCallId: string, delta: string): void {
    const call = this.owner.calls.get(toolCallId);
    if (call?.reply !== this || call.phase !== 'streaming' || !delta) return;
    call.arguments += delta;
    super.addArguments(toolCallId, delta);
  }

  /** `args` is a value or its JSON text, and is sent only if no fragment was. */
  override endCall(toolCallId: string, name: string, args: unknown, options?: CallOptions): void {
    const known = this.owner.calls.get(toolCallId);
    if (known?.reply === this && known.phase !== 'streaming') return;
    this.endMessages();
    super.endCall(toolCallId, name, typeof args === 'string' ? args : JSON.stringify(args ?? {}), options);
    this.owner.calls.get(toolCallId)!.phase = 'sent';
    this.owner.sent(toolCallId);
  }

  /** Keeps stretches of reasoning apart. Some providers end the last one only after the text has begun. */
  splitReasoning(): void {
    if (!this.spoke) this.endMessages();
  }

  /** Adds to the reply's one activity of the type `citations`. An empty or repeated citation is left out. */
  cite({ url, title, filename, quote }: Citation): void {
    const citation = { url: url || undefined, title: title || filename || undefined, quote: quote || undefined };
    if (!citation.url && !citation.title && !citation.quote) return;
    const key = JSON.stringify(citation);
    const { messageId, seen } = (this.citations ??= { messageId: randomUUID(), seen: new Set() });
    if (seen.has(key)) return;
    seen.add(key);
    const activity = { messageId, activityType: 'citations' };
    this.emit(
      seen.size === 1
        ? {
            type: EventType.ACTIVITY_SNAPSHOT,
            ...activity,
            content: { messageId: this.messageId, citations: [citation] },
          }
        : {
            type: EventType.ACTIVITY_DELTA,
            ...activity,
            patch: [{ op: 'add', path: '/citations/-', value: citation }],
          },
    );
  }

  /** Sends a file that the model made, as an activity of the type `file`: an assistant message can hold only text. */
  addFile(part: MediaPart): void {
    const content = { messageId: this.messageId, part };
    this.emit({ type: EventType.ACTIVITY_SNAPSHOT, messageId: randomUUID(), activityType: 'file', content });
  }
}
