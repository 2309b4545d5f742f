import type { Message } from '@ag-ui/core';
import { toolCallsOf } from '../protocol/transcript.js';

// A run's row has a short hash of each id that the run holds. A replica that has loaded only part of a thread can
// then tell whether the rest may hold an id. Two ids with one hash only cost it a larger load.

/** 32 bits of FNV-1a, behind a separator. Rows keep it, so it must never change. */
export function idHash(id: string): string {
  let hash = 0x811c9dc5;
  for (let at = 0; at < id.length; at++) hash = Math.imul(hash ^ id.charCodeAt(at), 0x01000193);
  return `.${(hash >>> 0).toString(36).padStart(7, '0')}`;
}

/** The hashes of the messages, of their calls and of the other ids. */
export function idHashes(messages: Message[], others: (string | undefined)[]): string {
  let hashes = '';
  for (const id of others) if (id !== undefined) hashes += idHash(id);
  for (const message of messages) {
    hashes += idHash(message.id);
    if (message.role === 'tool') hashes += idHash(message.toolCallId);
    for (const { id } of toolCallsOf(message)) hashes += idHash(id);
  }
  return hashes;
}
