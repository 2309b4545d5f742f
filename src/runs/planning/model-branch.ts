import type { Message } from '@ag-ui/core';
import { withEditNote } from '../../approvals/decision-view.js';
import type { Segment } from '../../history/thread-tree.js';

/** The branch with what later runs learnt of its messages: what a guardrail kept of them, and what approvers changed. */
export function branchForModel(branch: Segment[], edits: Map<string, string>): Segment[] {
  const revised = new Map(branch.flatMap(({ run }) => Object.entries(run.output?.revisedInput ?? {})));
  if (!revised.size && !edits.size) return branch;
  const forModel = (message: Message): Message =>
    revised.has(message.id)
      ? ({ ...message, content: revised.get(message.id) } as Message)
      : withEditNote(message, edits);
  return branch.map((segment) => ({ ...segment, messages: segment.messages.map(forModel) }));
}
