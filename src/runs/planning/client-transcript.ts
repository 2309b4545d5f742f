import type { Message, ToolMessage, UserMessage } from '@ag-ui/core';
import type { Located } from '../../history/run-index.js';
import type { ThreadTree } from '../../history/thread-tree.js';
import { isConversation, toolCallsOf } from '../../protocol/transcript.js';
import { versionSent } from './message-versions.js';

/** All that the server takes from a client's messages. */
export interface ClientTranscript {
  /** The user messages at its end that are not stored. */
  fresh: UserMessage[];
  /** The last message that is stored, and the client's copy of it. */
  anchor?: Located & { sent: Message };
  /** Its results, by call. It includes every one for a call that has none stored. */
  results: Map<string, ToolMessage>;
  /** The last call of the last turn that it has a result for, and the store has none. */
  answered?: Located;
  /** The calls that it ends on: those of its last results, and of the message right before them. */
  lastCalls: Map<string, ToolMessage | undefined>;
}

export function readTranscript(messages: Message[], tree: ThreadTree): ClientTranscript {
  const transcript: ClientTranscript = { fresh: [], results: new Map(), lastCalls: lastCallsOf(messages) };
  const freshIds = new Set<string>();
  let trailing = true;
  let inLastTurn = true;
  for (let at = messages.length - 1; at >= 0; at--) {
    const sent = messages[at];
    if (sent.role === 'system' || sent.role === 'developer') continue;
    // Before the anchor's turn only results matter, so the rest of a long transcript needs no stored run.
    if (transcript.anchor && !inLastTurn) {
      if (sent.role === 'tool' && !transcript.results.has(sent.toolCallId))
        transcript.results.set(sent.toolCallId, sent);
      continue;
    }
    // Some clients keep results under ids of their own.
    const stored = tree.message(sent.id) ?? (sent.role === 'tool' ? tree.result(sent.toolCallId) : undefined);
    if (stored?.message.role === sent.role) {
      transcript.anchor ??= { ...(sent.role === 'user' ? versionSent(tree, stored, sent) : stored), sent };
      trailing = false;
    } else if (sent.role === 'tool') {
      if (!transcript.results.has(sent.toolCallId)) transcript.results.set(sent.toolCallId, sent);
      if (inLastTurn) transcript.answered ??= tree.call(sent.toolCallId);
    } else if (sent.role === 'assistant') trailing = false;
    else if (sent.role === 'user' && trailing && !freshIds.has(sent.id)) {
      freshIds.add(sent.id);
      transcript.fresh.push(sent);
    }
    if (sent.role === 'user') inLastTurn = false;
  }
  transcript.fresh.reverse();
  return transcript;
}

function lastCallsOf(messages: Message[]): ClientTranscript['lastCalls'] {
  const start = messages.findLastIndex((message) => isConversation(message) && message.role !== 'tool');
  return sentCalls(messages.slice(Math.max(0, start)));
}

/** The calls of a client's messages by id, each with the result that the client has. */
export function sentCalls(messages: Message[]): ClientTranscript['lastCalls'] {
  const calls: ClientTranscript['lastCalls'] = new Map();
  for (const message of messages) {
    for (const { id } of toolCallsOf(message)) calls.set(id, undefined);
    if (message.role === 'tool') calls.set(message.toolCallId, message);
  }
  return calls;
}
