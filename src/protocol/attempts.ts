import { EventType, type AGUIEvent, type CustomEvent } from '@ag-ui/core';
import { concatMap, defer, type OperatorFunction } from 'rxjs';
import { AguiFrame } from './frame.js';
import { OpenSpans } from './open-spans.js';
import type { RunIds } from './run-events.js';

const CONTINUED = 'nestjs-agui.continued';
const ABANDONED = 'nestjs-agui.abandoned';

/**
 * A client can have seen events that its replica never stored. A new attempt skips more ids than a replica can hold
 * such events, so that no id gets a second meaning, and a cursor in the gap is known to be ahead of the journal.
 */
const ATTEMPT_GAP = 10_000_000;
/** More would not fit into an event's id. */
export const MOST_ATTEMPTS = 100;

/** How many ids an attempt skips. That includes those of earlier attempts which stored nothing. */
export function gapBefore(attempt: number, lastEvent: number): number {
  return ATTEMPT_GAP * Math.max(1, attempt - 1 - Math.floor(lastEvent / ATTEMPT_GAP));
}

/** How many events a run has up to this id, without the ids that its attempts skipped. */
export function countEvents(lastEvent: number): number {
  return lastEvent % ATTEMPT_GAP;
}

export interface Continued extends RunIds {
  attempt: number;
  /** The last event that the attempts before it stored. */
  after: number;
  /** How many of the next events only end what those left open. Snapshots follow them. */
  ends: number;
}

/** The first event of every attempt but the first. */
export function continuedEvent(value: Continued): CustomEvent {
  return { type: EventType.CUSTOM, name: CONTINUED, value };
}

export function continuedIn(event: AGUIEvent): Continued | undefined {
  return event.type === EventType.CUSTOM && event.name === CONTINUED ? (event.value as Continued) : undefined;
}

/** Stands behind the gap of a run that gets no further attempt. Only a reader at `after` can go on with its ending. */
export function abandonedEvent(after: number): CustomEvent {
  return { type: EventType.CUSTOM, name: ABANDONED, value: { after } };
}

export function abandonedAfter(event: AGUIEvent): number | undefined {
  return event.type === EventType.CUSTOM && event.name === ABANDONED ? (event.value as Continued).after : undefined;
}

/** Keeps a stream well formed across attempts, also for a reader that was ahead of the journal. */
export function asOneRun(): OperatorFunction<AguiFrame, AguiFrame> {
  return (frames) =>
    defer(() => {
      const spans = new OpenSpans();
      const mend = (frame: AguiFrame): AguiFrame[] =>
        spans.mend(frame.event).map((event) => (event === frame.event ? frame : new AguiFrame(event)));
      return frames.pipe(concatMap(mend));
    });
}
