import type { RunAgentInput } from '@ag-ui/core';
import type { RemoteLimits } from './options.js';
import { remoteError } from './remote-error.js';
import type { RemoteReply } from './remote-reply.js';
import { RunSequence } from './run-sequence.js';

/** Once we have stopped listening, a remote has this long to tidy up and end its stream before we hang up. */
const LINGER_MS = 1_000;

/** One request to the remote. */
export interface Exchange {
  readonly input: RunAgentInput;
  readonly limits: RemoteLimits;
  /** Tells the transport to hang up. */
  readonly signal: AbortSignal;
  /** Takes an unchecked event. A throw fails the exchange. */
  readonly receive: (event: unknown) => void;
}

/** Sends the request, and resolves when the remote ends its stream. */
export type Transport = (exchange: Exchange) => Promise<void>;

/** Fills `reply` from one request. It ends with the stream, or when the stream is quiet after a closing event. */
export async function readReply(
  transport: Transport,
  reply: RemoteReply,
  { input, limits, signal }: Omit<Exchange, 'receive'>,
): Promise<void> {
  const connection = new AbortController();
  const hangUp = (): void => connection.abort(signal.reason);
  const runs = new RunSequence(input, reply);
  const stream = transport({ input, limits, signal: connection.signal, receive: runs.receive });
  signal.addEventListener('abort', hangUp);
  try {
    await Promise.race([stream, runs.quiet]);
  } catch (error) {
    // A connection that breaks after the closing event has lost nothing.
    if (signal.aborted || !runs.isClosed) throw error;
  } finally {
    // The end of our run must not destroy a socket that can be used again.
    signal.removeEventListener('abort', hangUp);
    const linger = setTimeout(hangUp, LINGER_MS).unref();
    const ended = (): void => clearTimeout(linger);
    stream.then(ended, ended);
    runs.end();
  }
  if (!runs.isClosed) throw remoteError('remote_incomplete', 'The remote sent no closing event.');
}
