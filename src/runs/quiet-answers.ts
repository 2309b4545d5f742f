import type { AguiCaller } from '../auth/user.js';

const listeners = new WeakMap<object, () => void>();

/** Lets the transport learn that a request's answer is a stream whose first event can be long in coming. */
export function whenAnswerIsQuiet(request: object, keepAlive: () => void): void {
  listeners.set(request, keepAlive);
}

/** Until this or its first event, a request can still be refused with an HTTP status. */
export function answerIsQuiet({ request }: AguiCaller): void {
  if (request) listeners.get(request)?.();
}
