import type { Message } from '@ag-ui/core';
import { withContent } from '../../blobs/stored-messages.js';
import { withRevisedInput, type Segment } from '../../history/thread-tree.js';
import { partsOf } from '../../protocol/attachments.js';

const OVERSIZED = '[Left out: this was too long for the model.]';
const WITHHELD = '[This message was answered without the model.]';

/**
 * The branch with what later runs learnt of it: what guardrails kept, and what was too long for the model. It comes
 * before the blobs are read, so that what no model gets is not read, and takes no room from the rest.
 */
export function branchForModel(branch: Segment[]): Segment[] {
  const withheld = branch.flatMap(({ run, whole }) => (whole && run.output?.withheld) || []);
  const masked = branch.flatMap(({ run }) => Object.entries(run.output?.maskedResults ?? {}));
  const revised = withRevisedInput(branch, Object.fromEntries([...withheld.map((id) => [id, WITHHELD]), ...masked]));
  return mapOversized(revised, (segment, ids) => ({
    ...segment,
    messages: segment.messages.map((each) => (ids.has(each.id) ? leftOut(each) : each)),
  }));
}

/** The branch without the native items that a provider has refused, or that repeat what was too long. */
export function withUsableNative(branch: Segment[]): Segment[] {
  const plainBefore = branch.findLastIndex(({ run }) => run.output?.plainHistory);
  return mapOversized(branch, withoutNative).map((segment, index) => (index < plainBefore ? plain(segment) : segment));
}

/** Changes the segments that have a message which was too long for the model. */
function mapOversized(branch: Segment[], change: (segment: Segment, ids: Set<string>) => Segment): Segment[] {
  const ids = new Set(branch.flatMap(({ run, whole }) => (whole && run.output?.oversized) || []));
  if (!ids.size) return branch;
  return branch.map((segment) => (segment.messages.some(({ id }) => ids.has(id)) ? change(segment, ids) : segment));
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
  if (message.role !== 'assistant') return withContent(message, OVERSIZED);
  const toolCalls = message.toolCalls?.map((call) => ({ ...call, function: { ...call.function, arguments: '{}' } }));
  return withContent({ ...message, toolCalls }, OVERSIZED);
}
