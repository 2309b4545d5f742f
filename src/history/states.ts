import { refusal } from '../protocol/errors.js';
import { digest, isRecord } from '../protocol/json.js';
import { checkStateSize, EMPTY_STATE } from '../protocol/state-document.js';
import type { StoredState, ThreadRef } from '../sessions/stored.js';
import type { ThreadStore } from '../sessions/thread.store.js';

/** The empty state is not stored. */
export function storedState(json: string): StoredState | undefined {
  return json === EMPTY_STATE ? undefined : { digest: digest(json), json };
}

/** A state that a client or an interceptor gave, under the size limit. */
export function stateOf(value: unknown, limit: number): StoredState | undefined {
  if (value === undefined || value === null || (isRecord(value) && !Object.keys(value).length)) return undefined;
  const json = JSON.stringify(value);
  checkStateSize(json, limit);
  return storedState(json);
}

export async function readState(store: ThreadStore, thread: ThreadRef, stateDigest?: string): Promise<string> {
  const json = stateDigest === undefined ? EMPTY_STATE : await store.readState(thread, stateDigest);
  if (json === undefined) throw refusal('thread_not_found', 'The thread was deleted.');
  return json;
}
