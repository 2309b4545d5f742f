import { setImmediate } from 'node:timers/promises';
import type { AGUIEvent } from '@ag-ui/core';
import type { Observable } from 'rxjs';
import type { AguiOutput } from '../../interfaces/run.js';

/** A source that never waits would otherwise keep sockets, timers and other runs from their turn. */
const EVENTS_PER_TURN = 2048;

export interface Sink {
  /** Nothing more is pulled once this is true. */
  readonly closed: boolean;
  push(output: AGUIEvent | string): void;
  /** Returns a promise while the store is too far behind for more. */
  caughtUp?(): Promise<void> | undefined;
  /** Takes what ends the source, to call when the run ends first. */
  onClose(stop: () => void): void;
}

/** Feeds an agent's output to the sink. Settles when the source ends, or throws. */
export async function readOutput(output: AguiOutput | string | undefined, sink: Sink): Promise<void> {
  if (output === undefined) return;
  if (typeof output === 'string') return sink.push(output);
  // By shape, since the app may have a second copy of rxjs.
  if ('subscribe' in output && !(Symbol.asyncIterator in output)) return subscribe(output, sink);
  let count = 0;
  for await (const event of output as AsyncIterable<AGUIEvent | string>) {
    sink.push(event);
    const pause = sink.caughtUp?.() ?? (++count % EVENTS_PER_TURN === 0 ? setImmediate() : undefined);
    if (pause) await pause;
    if (sink.closed) return;
  }
}

function subscribe(source: Observable<AGUIEvent | string>, sink: Sink): Promise<void> {
  return new Promise((complete, error) => {
    const subscription = source.subscribe({ next: (event) => sink.push(event), error, complete });
    sink.onClose(() => {
      subscription.unsubscribe();
      complete();
    });
  });
}
