import { EventType, type AGUIEvent } from '@ag-ui/core';
import type { ProgressEntry, ProgressEvent } from './views.js';

/** In characters of JSON, for each run. Custom events have their own share, so that they crowd out no step. */
const ROOM = 64 * 2 ** 10;

/** Keeps a run's steps, subagents and custom events, each with its place among the messages. */
export class ProgressLog {
  entries?: ProgressEntry[];
  private after?: string;
  private activities?: Set<string>;
  private spanRoom = ROOM;
  private customRoom = ROOM;

  /** `startedAt` is by `performance.now()`. A run that is read back from its journal has no times. */
  constructor(private readonly startedAt?: number) {}

  apply(event: AGUIEvent): void {
    switch (event.type) {
      case EventType.TEXT_MESSAGE_START:
      case EventType.REASONING_MESSAGE_START:
      case EventType.TOOL_CALL_RESULT:
        this.after = event.messageId;
        return;
      case EventType.ACTIVITY_SNAPSHOT:
        // An activity that is replaced keeps its place.
        if (!this.activities?.has(event.messageId)) this.after = event.messageId;
        (this.activities ??= new Set()).add(event.messageId);
        return;
      case EventType.TOOL_CALL_START:
        this.after = event.toolCallId;
        return;
      case EventType.STEP_STARTED:
      case EventType.STEP_FINISHED:
      case EventType.SUBAGENT_STARTED:
      case EventType.SUBAGENT_ERROR:
        this.spanRoom -= this.keep(event, this.spanRoom);
        return;
      case EventType.SUBAGENT_FINISHED:
        this.spanRoom -= this.keep(event, this.spanRoom / 2) || this.keep(withoutResult(event), this.spanRoom);
        return;
      case EventType.CUSTOM:
        if (!event.name.startsWith('nestjs-agui.')) this.customRoom -= this.keep(event, this.customRoom);
    }
  }

  /** Forgets the values so far, since they may repeat text that a guardrail has just taken back. */
  dropValues(): void {
    this.entries = this.entries?.flatMap((entry) =>
      entry.event.type === EventType.CUSTOM ? [] : { ...entry, event: withoutResult(entry.event) },
    );
  }

  /** Returns the room that the event took, which is none if it did not fit. */
  private keep(given: ProgressEvent, room: number): number {
    const event = given.rawEvent === undefined ? given : { ...given, rawEvent: undefined };
    const ms = this.startedAt === undefined ? undefined : Math.round(performance.now() - this.startedAt);
    const entry = { after: this.after, ms, event };
    const { length } = JSON.stringify(entry);
    if (length > room) return 0;
    (this.entries ??= []).push(entry);
    return length;
  }
}

function withoutResult(event: ProgressEvent): ProgressEvent {
  return event.type === EventType.SUBAGENT_FINISHED ? { ...event, result: undefined } : event;
}
