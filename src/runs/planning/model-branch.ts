import type { Message } from '@ag-ui/core';
import { withRevisedInput, type Segment } from '../../history/thread-tree.js';
import { partsOf } from '../../protocol/attachments.js';

const OVERSIZED = '[Left out: this was too long for the model.]';

/** The branch with what later runs learnt of it: what guardrails kept, and what providers refused. */
export function branchForModel(branch: Segment[]): Segment[] {
  const oversized = new Set(branch.flatMap(({ run, whole }) => (whole && run.output?.oversized) || []));
  const plainBefore = branch.findLastIndex(({ run }) => run.output?.plainHistory);
  return withRevisedInput(branch).map((stored, index) => {
    const segment = index < plainBefore ? plain(stored) : stored;
    if (!oversized.size || !segment.messages.some(({ id }) => oversized.has(id))) return segment;
    const messages = segment.messages.map((each) => (oversized.has(each.id) ? leftOut(each) : each));
    return { ...withoutNative(segment), messages };
  });
}

/** The segment as any provider takes it: without native items, and without attachments whose URL may have expired. */
export function plain(segment: Segment): Segment {
  return { ...withoutNative(segment), messages: segment.messages.map(withoutLinks) };
}

export function isPlain({ run, messages }: Segment): boolean {
  return run.native === undefined && messages.every((message) => withoutLinks(message) === message);
}

function withoutNative(segment: Segment): Segment {
  return { ...segment, run: { ...segment.run, native: undefined } };
}

function withoutLinks(message: Message): Message {
  const parts = partsOf(message);
  const content = parts.map((part) =>
    part.type === 'text' || part.source.type === 'data'
      ? part
      : { type: 'text', text: `[Attached ${part.type}, left out: the provider refused an earlier request with it]` },
  );
  return content.some((part, index) => part !== parts[index]) ? ({ ...message, content } as Message) : message;
}

function leftOut(message: Message): Message {
  if (message.role !== 'assistant') return { ...message, content: OVERSIZED } as Message;
  const toolCalls = message.toolCalls?.map((call) => ({ ...call, function: { ...call.function, arguments: '{}' } }));
  return { ...message, content: OVERSIZED, toolCalls };
}
