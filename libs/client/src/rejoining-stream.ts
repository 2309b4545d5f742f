import { EventType, type AGUIEvent } from '@ag-ui/client';
import {
  catchError,
  concatMap,
  concatWith,
  defer,
  EMPTY,
  mergeAll,
  retry,
  tap,
  throwError,
  timeout,
  timer,
  type Observable,
} from 'rxjs';
// oxlint-disable-next-line no-restricted-imports -- the server mends its streams by the same rules
import { OpenSpans } from '../../../src/protocol/open-spans.js';
import { eventStream, type Frame } from './event-stream.js';
import { AguiHttpError } from './http-error.js';
import { route, type AguiClientConfig, type RouteCall } from './transport.js';

export interface RejoinOptions {
  /** Tries in a row before the run fails. The default, 10, lasts about a minute. */
  attempts?: number;
  /** The first wait. It doubles with each try, up to 10 s. Default 250. */
  delayMs?: number;
  /** Silence after which a connection counts as dropped. The server writes every 15 s. Default 45,000. */
  idleMs?: number;
  /** Called with true before each try, and with false when the stream is back. */
  onChange?: (rejoining: boolean) => void;
}

const MAX_DELAY_MS = 10_000;
// An upload or a queued run may take far longer to answer than a live stream may stay silent.
const OPENING_TIMEOUT_MS = 30 * 60_000;
// A server that has never answered is more likely misaddressed than briefly away, so that fails soon.
const ATTEMPTS_BEFORE_FIRST_EVENT = 2;
const TRANSIENT_STATUSES = [502, 503, 504];

/** Every event of the stream that `opening` starts, exactly once, over as many connections as that takes. */
export function rejoiningStream(
  config: AguiClientConfig,
  threadId: string,
  opening: RouteCall,
  { attempts = 10, delayMs = 250, idleMs = 45_000, onChange }: RejoinOptions = {},
): Observable<AGUIEvent> {
  return defer(() => {
    let runId: string | undefined;
    let cursor: string | undefined;
    let closed = false;
    let failures = 0;
    const spans = new OpenSpans();

    // Until there is a cursor, repeating the opening request is safe: the server joins the run that it started.
    const nextCall = (): RouteCall =>
      runId && cursor
        ? { path: route`threads/${threadId}/runs/${runId}/events`, headers: { 'last-event-id': cursor } }
        : opening;

    const advance = ({ id, event }: Frame): AGUIEvent[] => {
      if (event.type === EventType.RUN_STARTED) runId = event.runId;
      closed = event.type === EventType.RUN_FINISHED || event.type === EventType.RUN_ERROR;
      cursor = id ?? cursor;
      return spans.mend(event);
    };

    const recovered = (): void => {
      if (failures > 0) onChange?.(false);
      failures = 0;
    };

    const backOff = (error: unknown): Observable<unknown> => {
      const allowed = runId ? attempts : Math.min(attempts, ATTEMPTS_BEFORE_FIRST_EVENT);
      if (failures >= allowed || !isTransient(error)) return throwError(() => error);
      onChange?.(true);
      // Jitter keeps the clients of a replica that went down from all returning at once.
      return timer(Math.min(delayMs * 2 ** failures++, MAX_DELAY_MS) * (0.75 + Math.random() / 2));
    };

    return defer(() => {
      const cursorBefore = cursor;
      const firstReadMs = cursor ? idleMs : OPENING_TIMEOUT_MS;
      return eventStream(config, nextCall()).pipe(
        timeout({ first: firstReadMs, each: idleMs, with: () => dropped('went silent') }),
        tap((frames) => {
          // Snapshots alone are no progress, or a stream that always breaks after them would be retried forever.
          if (cursorBefore || frames.some(({ id }) => id)) recovered();
        }),
      );
    }).pipe(
      mergeAll(),
      concatMap(advance),
      concatWith(dropped('ended before the run did')),
      catchError((error: unknown) => (closed ? EMPTY : throwError(() => error))),
      retry({ delay: backOff }),
    );
  });
}

function dropped(how: string): Observable<never> {
  return throwError(() => new Error(`The event stream ${how}.`));
}

function isTransient(error: unknown): boolean {
  return error instanceof AguiHttpError ? TRANSIENT_STATUSES.includes(error.status) : !(error instanceof SyntaxError);
}
