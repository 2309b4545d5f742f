import type { Message } from '@ag-ui/core';
import type { Segment, ThreadTree } from '../../history/thread-tree.js';
import type { StoredRun } from '../../sessions/stored.js';
import { sentCalls } from './client-transcript.js';

/**
 * The runs of the branch that settled an interrupt's call or a frontend call without this client learning of it: its
 * transcript has the call, but no result or another answer.
 */
export function runsWithMissedResults(tree: ThreadTree, branch: Segment[], transcript: Message[]): StoredRun[] {
  const sent = sentCalls(transcript);
  if (!sent.size) return [];

  const isMissed = (stored: Message): boolean => {
    if (stored.role !== 'tool' || !sent.has(stored.toolCallId)) return false;
    const own = sent.get(stored.toolCallId);
    if (tree.isFrontendCall(stored.toolCallId)) return own?.id !== stored.id && own?.content !== stored.content;
    return !own && tree.interruptFor(stored.toolCallId) !== undefined;
  };
  return branch.flatMap(({ run, messages }) => (messages.some(isMissed) ? run : []));
}
