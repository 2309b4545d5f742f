import { EventType, type AGUIEvent } from '@ag-ui/core';
import { isPlainDelta } from '../../protocol/clean-event.js';
import { AguiFrame } from '../../protocol/frame.js';
import { scrubbed, type Revision } from '../../protocol/revisions.js';
import type { JournalChunk } from '../../sessions/stored.js';

/** Numbers a run's events, and holds those that the store has not confirmed. */
export class Journal {
  /** The last event that the store has confirmed. */
  written = 0;
  /** In characters. */
  unwrittenSize = 0;
  private unwritten: string[] = [];
  /** The last stored event, while `written` is past it by the ids that were skipped. */
  private follows?: number;
  /** The message whose text is streaming, and the JSON that its deltas begin with. */
  private messageId?: string;
  private deltaStart = '';

  get lastEvent(): number {
    return this.written + this.unwritten.length;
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
    const frame = new AguiFrame(event, this.lastEvent + 1, this.serialise(event));
    this.unwritten.push(frame.json);
    this.unwrittenSize += frame.json.length;
    return frame;
  }

  /** The oldest unconfirmed events: at least one, and then up to `maxSize` characters. */
  chunk(maxSize = Infinity): JournalChunk | undefined {
    let size = 0;
    const tooMany =
      this.unwrittenSize > maxSize ? this.unwritten.findIndex(({ length }) => (size += length) > maxSize) : -1;
    const events = this.unwritten.slice(0, tooMany === -1 ? undefined : Math.max(1, tooMany));
    return events.length ? new Chunk(this.written + events.length, events, this.follows) : undefined;
  }

  confirm({ lastEvent }: JournalChunk): void {
    for (const json of this.unwritten.splice(0, lastEvent - this.written)) this.unwrittenSize -= json.length;
    this.written = Math.max(this.written, lastEvent);
    this.follows = undefined;
  }

  scrub(revision: Revision): void {
    this.unwritten = scrubEvents(this.unwritten, revision);
    this.unwrittenSize = this.unwritten.reduce((size, { length }) => size + length, 0);
  }

  /** A token differs from the one before it only in its text, so the rest is not serialised again. */
  private serialise(event: AGUIEvent): string {
    if (event.type !== EventType.TEXT_MESSAGE_CONTENT || !isPlainDelta(event)) return JSON.stringify(event);
    if (event.messageId !== this.messageId) {
      this.messageId = event.messageId;
      this.deltaStart = `{"type":"${event.type}","messageId":${JSON.stringify(event.messageId)},"delta":`;
    }
    return `${this.deltaStart}${JSON.stringify(event.delta)}}`;
  }
}

/** A class, because V8 learns to put a literal in the old generation, where a dead one keeps its events alive. */
class Chunk implements JournalChunk {
  constructor(
    readonly lastEvent: number,
    readonly events: string[],
    readonly follows: number | undefined,
  ) {}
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
