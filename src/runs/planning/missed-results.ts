import type { Message, ToolMessage } from '@ag-ui/core';
import type { Segment, ThreadTree } from '../../history/thread-tree.js';
import type { StoredRun } from '../../sessions/stored.js';
import { toolCallsOf } from '../../protocol/transcript.js';

/**
 * The runs of the branch that settled an interrupt's call or a frontend call without this client learning of it: its
 * transcript has the call, but no result or another answer.
 */
export function runsWithMissedResults(tree: ThreadTree, branch: Segment[], transcript: Message[]): StoredRun[] {
  const sent = new Map<string, ToolMessage | undefined>();
  for (const message of transcript) {
    for (const { id } of toolCallsOf(message)) sent.set(id, undefined);
    if (message.role === 'tool') sent.set(message.toolCallId, message);
  }
  if (!sent.size) return [];

  const isMissed = (stored: Message): boolean => {
    if (stored.role !== 'tool' || !sent.has(stored.toolCallId)) return false;
    const own = sent.get(stored.toolCallId);
    if (tree.isFrontendCall(stored.toolCallId)) return own?.id !== stored.id && own?.content !== stored.content;
    return !own && tree.interruptFor(stored.toolCallId) !== undefined;
  };
  return branch.flatMap(({ run, messages }) => (messages.some(isMissed) ? run : []));
}
