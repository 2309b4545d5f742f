import type { Message, ToolMessage, UserMessage } from '@ag-ui/core';
import { MISSING_RESULTS } from '../../protocol/transcript.js';
import type { Located } from './run-index.js';
import type { ThreadTree } from './thread-tree.js';

/** All that the server takes from a client's messages. */
export interface ClientTranscript {
  /** The trailing user messages that are not stored. */
  fresh: UserMessage[];
  /** The last message that is stored, and the client's copy of it. */
  anchor?: Located & { sent: Message };
  /** Tool messages that are not stored, by call. */
  results: Map<string, ToolMessage>;
  /** A stored call whose result the transcript ends with, and which has none stored. */
  answered?: Located;
}

export function readTranscript(messages: Message[], tree: ThreadTree): ClientTranscript {
  const transcript: ClientTranscript = { fresh: [], results: new Map() };
  const freshIds = new Set<string>();
  let trailing = true;
  let inLastTurn = true;
  for (let at = messages.length - 1; at >= 0; at--) {
    const sent = messages[at];
    if (sent.role === 'system' || sent.role === 'developer') continue;
    // Some clients keep results under ids of their own.
    const stored = sent.role === 'tool' ? storedResult(sent, tree) : tree.message(sent.id);
    if (stored?.message.role === sent.role) {
      const { anchor } = transcript;
      if (!anchor || (inLastTurn && isLaterFrontendResult(stored, anchor))) transcript.anchor = { ...stored, sent };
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

/** Clients keep their results in an order of their own, and a retry must not cut one off. */
function isLaterFrontendResult({ run, index, message }: Located, anchor: Located): boolean {
  if (message.role !== 'tool' || index >= run.opening.input.length) return false;
  return run === anchor.run ? index > anchor.index : run.seq > anchor.run.seq;
}

function storedResult({ id, toolCallId, content }: ToolMessage, tree: ThreadTree): Located | undefined {
  const byCall = tree.result(toolCallId);
  // A real result, from a tab that has not moved on, is not the "not answered" of one that has.
  const isNews = byCall?.message.content === MISSING_RESULTS.notAnswered && content !== MISSING_RESULTS.notAnswered;
  return tree.message(id) ?? (isNews ? undefined : byCall);
}
