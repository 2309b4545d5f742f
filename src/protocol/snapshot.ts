import { EventType, type Message, type MessagesSnapshotEvent } from '@ag-ui/core';
import { allValues, EXCERPT_LENGTH, shortened, threadUrl, type MessageValue } from './message-values.js';
import { openCalls } from './transcript.js';
import type { BranchDetails } from './views.js';

/** The stock client refuses a frame above 10 MB. */
export const FRAME_BUDGET = 8 * 2 ** 20;
/** Cutting a shorter value would save less than its excerpt and link take. */
const WORTH_CUTTING = { media: 1000, text: 2 * EXCERPT_LENGTH, json: 2 * EXCERPT_LENGTH };

const NOTICE = { id: 'nestjs-agui.older', role: 'system', content: '[Older messages are not shown.]' } as const;

function bytesOf(value: unknown): number {
  return Buffer.byteLength(JSON.stringify(value));
}

/**
 * A snapshot that fits one frame. The largest values become links and excerpts. If that is not enough, the oldest
 * messages are left to the paged thread route, and a notice says so, as it does if `all` is only the newest part.
 */
export function messagesSnapshot(
  all: Message[],
  basePath: string,
  threadId: string,
  allDetails?: BranchDetails,
  isPartial: boolean = false,
): MessagesSnapshotEvent {
  const messages = [...all];
  const details = allDetails && withNewestProgress(allDetails);
  const smallestFirst = cuttableValues(all).sort((a, b) => a.value.text.length - b.value.text.length);
  const cutLargest = (): MessageValue => {
    const { at, value } = smallestFirst.pop()!;
    messages[at] = shortened(messages[at], value, threadUrl(basePath, threadId));
    return value;
  };
  // By length first, so that what is far too large is never serialised.
  let length = smallestFirst.reduce((sum, { value }) => sum + value.text.length, 0);
  while (length > FRAME_BUDGET) length -= cutLargest().text.length;

  const measure = (): number => bytesOf(messages) + bytesOf(details ?? 0) - FRAME_BUDGET;
  let excess = measure();
  while (excess > 0 && smallestFirst.length) {
    for (let saved = 0; saved < excess && smallestFirst.length;) saved += bytesOf(cutLargest().text);
    excess = measure();
  }
  let omitted = 0;
  while (excess > 0 && omitted < messages.length) excess -= bytesOf(messages[omitted++]);
  const hasOlderMessages = isPartial || omitted > 0;
  const metadata = hasOlderMessages ? { ...details, hasOlderMessages } : details && { ...details };
  return {
    type: EventType.MESSAGES_SNAPSHOT,
    messages: hasOlderMessages ? [{ ...NOTICE }, ...messages.slice(omitted)] : messages,
    ...(metadata && { metadata }),
  };
}

/** Progress must not crowd out messages, so that of older turns is left to the thread route once it is large. */
function withNewestProgress(details: BranchDetails): BranchDetails {
  let room = FRAME_BUDGET / 8;
  const newestFirst = details.turns
    .toReversed()
    .map((turn) => (!turn.progress || (room -= bytesOf(turn.progress)) >= 0 ? turn : { ...turn, progress: undefined }));
  return { ...details, turns: newestFirst.reverse() };
}

/** The arguments of an open call stay whole, since the frontend may have to run it. */
function cuttableValues(messages: Message[]): { at: number; value: MessageValue }[] {
  const open = openCalls(messages);
  const isOpenCall = (message: Message, index: number): boolean =>
    message.role === 'assistant' && index > 0 && open.has(message.toolCalls![index - 1].id);
  return messages.flatMap((message, at) =>
    allValues(message)
      .filter(({ kind, text, index }) => text.length > WORTH_CUTTING[kind] && !isOpenCall(message, index))
      .map((value) => ({ at, value })),
  );
}
