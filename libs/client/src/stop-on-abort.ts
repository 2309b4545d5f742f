import { EventType, type AGUIEvent } from '@ag-ui/client';
import { Observable, Subscription, type MonoTypeOperatorFunction } from 'rxjs';

/**
 * Turns an abort into a call to `stop`, and leaves the stream open for the server's closing event.
 * `runId` is known beforehand only for a run that this client starts.
 */
export function stopOnAbort(
  signal: AbortSignal,
  stop: (runId: string) => Promise<boolean>,
  runId?: string,
): MonoTypeOperatorFunction<AGUIEvent> {
  return (events) =>
    new Observable((subscriber) => {
      if (signal.aborted) return subscriber.error(new DOMException('The run was aborted.', 'AbortError'));
      let started = false;

      const requestStop = (): void => {
        if (!runId) return;
        const admitted = started;
        stop(runId).catch((cause: unknown) => {
          // Before RUN_STARTED the server may not know the run. It is asked again once it does.
          if (admitted) subscriber.error(new Error('The run could not be stopped, and may still be going.', { cause }));
        });
      };
      const upstream = new Subscription(() => signal.removeEventListener('abort', requestStop));
      // A reader that aborts and leaves at once is outlived by the stream, until the stop can be delivered.
      const release = (): void => {
        if (started || !signal.aborted) upstream.unsubscribe();
      };

      signal.addEventListener('abort', requestStop);
      upstream.add(
        events.subscribe({
          next(event) {
            if (event.type === EventType.RUN_STARTED) {
              started = true;
              runId = event.runId;
              if (signal.aborted) requestStop();
            }
            if (subscriber.closed) release();
            else subscriber.next(event);
          },
          error: (error: unknown) => subscriber.error(error),
          complete: () => subscriber.complete(),
        }),
      );
      return release;
    });
}
