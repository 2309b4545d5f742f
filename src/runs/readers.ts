import type { AguiCaller } from '../interfaces/user.js';

/** What an Observable cannot tell or ask the connection that reads it. */
export interface Reader {
  /** The answer is a stream whose first event can be long in coming. Until then, a refusal is still an HTTP status. */
  keepAlive(): void;
  /** Resolves once the reader can take more, or is gone. Only replays wait: a live run never does. */
  caughtUp(): Promise<void>;
}

const readers = new WeakMap<object, Reader>();

export function attachReader(request: object, reader: Reader): void {
  readers.set(request, reader);
}

export function readerOf({ request }: AguiCaller): Reader | undefined {
  return request && readers.get(request);
}
