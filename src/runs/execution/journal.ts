import type { AGUIEvent } from '@ag-ui/core';
import { AguiFrame } from '../../protocol/frame.js';
import type { JournalChunk } from '../../sessions/stored.js';

/** A class, because V8 learns to make a literal in the old generation, where it keeps its events alive when dead. */
class Chunk implements JournalChunk {
  constructor(
    readonly lastEvent: number,
    readonly events: string[],
  ) {}
}

/** Numbers a run's events, and holds those that the store has not confirmed. */
export class Journal {
  /** The last event that the store has confirmed. */
  written = 0;
  /** In characters. */
  unwrittenSize = 0;
  private unwritten: string[] = [];

  get lastEvent(): number {
    return this.written + this.unwritten.length;
  }

  add(event: AGUIEvent): AguiFrame {
    const frame = new AguiFrame(event, this.lastEvent + 1);
    this.unwritten.push(frame.json);
    this.unwrittenSize += frame.json.length;
    return frame;
  }

  /** Everything unconfirmed. After a write whose outcome is unknown, the next chunk simply overlaps it. */
  chunk(): JournalChunk | undefined {
    return this.unwritten.length ? new Chunk(this.lastEvent, this.unwritten.slice()) : undefined;
  }

  confirm({ lastEvent }: JournalChunk): void {
    for (const json of this.unwritten.splice(0, lastEvent - this.written)) this.unwrittenSize -= json.length;
    this.written = Math.max(this.written, lastEvent);
  }
}

/** The events of a chunk that come after the cursor. */
export function framesAfter({ lastEvent, events }: JournalChunk, after: number): AguiFrame[] {
  const before = lastEvent - events.length;
  const skipped = Math.max(0, after - before);
  return events.slice(skipped).map((json, index) => new AguiFrame(json, before + skipped + index + 1));
}
