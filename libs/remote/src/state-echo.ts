import type { Message } from '@ag-ui/core';
import { isRecord } from '../../adapter/src/index.js';

const requestKeys = new Set(['messages', 'tools', 'context', 'copilotkit', 'ag-ui']);

/**
 * CrewAI and LangGraph copy the request into their state. Stored, that would be a second transcript, with the
 * remote's system messages and the client's context in it. The newest message's id gives such a copy away.
 */
export function withoutEcho(snapshot: unknown, sent: Message[]): unknown {
  if (!isRecord(snapshot) || !Array.isArray(snapshot.messages)) return snapshot;
  const newest = sent.findLast(({ role }) => role === 'user');
  const echoes = newest && snapshot.messages.some((message) => isRecord(message) && message.id === newest.id);
  return echoes ? Object.fromEntries(Object.entries(snapshot).filter(([key]) => !requestKeys.has(key))) : snapshot;
}
