import { EventType, type AGUIEvent } from '@ag-ui/core';
import { map, type OperatorFunction } from 'rxjs';
import { AguiFrame } from '../protocol/frame.js';

const FRAME = Symbol.for('nestjs-agui:frame');
const EVENT_TYPES = new Set<unknown>(Object.values(EventType));

type Framed = AGUIEvent & { [FRAME]?: AguiFrame };

/** Turns frames into AG-UI events that remember their frame, so that `@AguiReply()` still has the id and the JSON. */
export function toEvents(): OperatorFunction<AguiFrame, AGUIEvent> {
  return map((frame) => {
    const event: Framed = frame.event;
    event[FRAME] = frame;
    return event;
  });
}

/** The frame to write for a value that a handler emits, or nothing if the value is not an event. */
export function frameOf(value: unknown): AguiFrame | undefined {
  if (value instanceof AguiFrame) return value;
  const event = value as Framed | undefined;
  const frame = event?.[FRAME];
  if (frame && frame.event === event) return frame;
  // A changed copy keeps the id of the event that it was made from.
  return EVENT_TYPES.has(event?.type) ? new AguiFrame(event!, frame?.id) : undefined;
}
