import type { AGUIEvent } from '@ag-ui/client';
import { createParser } from 'eventsource-parser';
import { Observable } from 'rxjs';
import { send, type AguiClientConfig, type RouteCall } from './transport.js';

export interface Frame {
  /** The event's place in its run. The snapshots that open a thread's stream have none. */
  id?: string;
  event: AGUIEvent;
}

/** One request's event stream: a batch of frames per read, which is empty for a keep-alive comment. */
export function eventStream(config: AguiClientConfig, call: RouteCall): Observable<Frame[]> {
  return new Observable((subscriber) => {
    const connection = new AbortController();
    const frames: Frame[] = [];
    const parser = createParser({ onEvent: ({ id, data }) => frames.push({ id, event: JSON.parse(data) }) });

    const read = async (): Promise<void> => {
      const response = await send(config, { ...call, accept: 'text/event-stream', signal: connection.signal });
      const reader = response.body!.getReader();
      const decoder = new TextDecoder();
      for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
        parser.feed(decoder.decode(chunk.value, { stream: true }));
        subscriber.next(frames.splice(0));
      }
    };
    read().then(
      () => subscriber.complete(),
      (error: unknown) => subscriber.error(error),
    );
    return () => connection.abort();
  });
}
