import { EventType, type AGUIEvent } from '@ag-ui/core';
import { isPlainDelta } from '../../protocol/clean-event.js';
import { AguiFrame } from '../../protocol/frame.js';
import { scrubbed, type Revision } from '../../protocol/revisions.js';
import { stateSnapshotJson, unreadState } from '../../protocol/state-snapshot.js';
import { isRepeat, repeatLine, wholeEvents } from '../../sessions/event-lines.js';
import type { JournalChunk } from '../../sessions/stored.js';

/** Numbers a run's events, and holds those that the store has not confirmed. */
export class Journal {
  /** The last event that the store has confirmed. */
  written = 0;
  /** In characters. */
  unwrittenSize = 0;
  /** The unconfirmed events in their short form, and the size of each in its whole one. */
  private lines: string[] = [];
  private sizes: number[] = [];
  /** The last stored event, while `written` is past it by the ids that were skipped. */
  private follows?: number;
  /** The message of the last event if that is a delta, and the JSON that its deltas begin with. */
  private messageId?: string;
  private deltaStart = '';

  get lastEvent(): number {
    return this.written + this.lines.length;
  }

  /** The last event that the store is known to hold. */
  get confirmed(): number {
    return this.follows ?? this.written;
  }

  /** Goes on behind the events of earlier attempts, and leaves `gap` ids unused. */
  continueAfter(lastEvent: number, gap: number): void {
    this.follows = lastEvent;
    this.written = lastEvent + gap;
  }

  add(event: AGUIEvent): AguiFrame {
    let json: string;
    let line: string | undefined;
    if (event.type === EventType.TEXT_MESSAGE_CONTENT && isPlainDelta(event)) {
      // A token differs from the one before it only in its text, so the rest is neither serialised nor kept again.
      const text = JSON.stringify(event.delta);
      if (event.messageId !== this.messageId) this.startDeltas(event.messageId);
      else if (this.lines.length) line = repeatLine(text);
      json = `${this.deltaStart}${text}}`;
    } else {
      this.messageId = undefined;
      const state = unreadState(event);
      json = state ? stateSnapshotJson(state) : JSON.stringify(event);
    }
    this.lines.push(line ?? json);
    this.sizes.push(json.length);
    this.unwrittenSize += json.length;
    return new AguiFrame(event, this.lastEvent, json);
  }

  /** The oldest unconfirmed events: at least one, and then up to `maxSize` characters. */
  chunk(maxSize = Infinity): JournalChunk | undefined {
    let total = 0;
    const tooMany = this.unwrittenSize > maxSize ? this.sizes.findIndex((size) => (total += size) > maxSize) : -1;
    const lines = this.lines.slice(0, tooMany === -1 ? undefined : Math.max(1, tooMany));
    return lines.length ? new Chunk(this.written + lines.length, lines, this.follows) : undefined;
  }

  confirm({ lastEvent }: JournalChunk): void {
    const stored = this.lines.splice(0, lastEvent - this.written);
    for (const size of this.sizes.splice(0, stored.length)) this.unwrittenSize -= size;
    const [next] = this.lines;
    // A chunk must be readable by itself.
    if (next && isRepeat(next)) this.lines[0] = wholeEvents([stored.findLast((line) => !isRepeat(line))!, next])[1];
    this.written = Math.max(this.written, lastEvent);
    this.follows = undefined;
  }

  scrub(revision: Revision): void {
    this.messageId = undefined;
    this.lines = scrubEvents(wholeEvents(this.lines), revision);
    this.sizes = this.lines.map(({ length }) => length);
    this.unwrittenSize = this.sizes.reduce((total, size) => total + size, 0);
  }

  private startDeltas(messageId: string): void {
    this.messageId = messageId;
    this.deltaStart = `{"type":"${EventType.TEXT_MESSAGE_CONTENT}","messageId":${JSON.stringify(messageId)},"delta":`;
  }
}

/** A class, because V8 learns to put a literal in the old generation, where a dead one keeps its events alive. */
class Chunk implements JournalChunk {
  private whole?: string[];

  constructor(
    readonly lastEvent: number,
    readonly lines: string[],
    readonly follows: number | undefined,
  ) {}

  get events(): string[] {
    return (this.whole ??= wholeEvents(this.lines));
  }
}

/** Takes revised text out of the first `count` events. */
export function scrubEvents(events: string[], revision: Revision, count = Infinity): string[] {
  const id = JSON.stringify(revision.messageId);
  return events.map((json, index) =>
    index < count && json.includes(id) ? JSON.stringify(scrubbed(JSON.parse(json) as AGUIEvent, revision)) : json,
  );
}

/** The events of a chunk that come after the cursor. */
export function framesAfter({ lastEvent, events }: JournalChunk, after: number): AguiFrame[] {
  const before = lastEvent - events.length;
  const skipped = Math.max(0, after - before);
  return events.slice(skipped).map((json, index) => new AguiFrame(json, before + skipped + index + 1));
}
