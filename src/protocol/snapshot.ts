import { unescape } from 'node:querystring';
import { EventType, type ContentPart, type Message, type MessagesSnapshotEvent } from '@ag-ui/core';
import { partsOf } from './attachments.js';
import type { BranchDetails } from './views.js';

/** The stock client refuses a frame above 10 MB. */
const FRAME_BUDGET = 8 * 2 ** 20;

const LINK = /\/threads\/[^/]+\/attachments\/([^/]+)\/(\d+)$/;

function bytesOf(value: unknown): number {
  return Buffer.byteLength(JSON.stringify(value));
}

/**
 * A snapshot that fits one frame. The largest attachments become links to the attachment route; if that is not
 * enough, the oldest messages are left to the paged thread route.
 */
export function messagesSnapshot(
  all: Message[],
  basePath: string,
  threadId: string,
  details?: BranchDetails,
): MessagesSnapshotEvent {
  const threadUrl = `${basePath}/threads/${encodeURIComponent(threadId)}`;
  const messages = [...all];
  let excess = bytesOf(messages) + bytesOf(details ?? 0) - FRAME_BUDGET;
  const inline = excess <= 0 ? [] : messages.flatMap(inlineParts).sort((a, b) => b.size - a.size);
  for (const { at, index, size, part } of inline) {
    if (excess <= 0) break;
    const value = `${threadUrl}/attachments/${encodeURIComponent(messages[at].id.toWellFormed())}/${index}`;
    const link = { ...part, source: { type: 'url' as const, value, mimeType: part.source.mimeType } };
    messages[at] = { ...messages[at], content: partsOf(messages[at]).with(index, link) } as Message;
    excess -= size - value.length;
  }
  let first = 0;
  while (excess > 0 && first < messages.length) excess -= bytesOf(messages[first++]);
  return {
    type: EventType.MESSAGES_SNAPSHOT,
    messages: messages.slice(first),
    ...(details && { metadata: { ...details } }),
  };
}

function inlineParts(message: Message, at: number) {
  return partsOf(message).flatMap((part, index) =>
    part.type !== 'text' && part.source.type === 'data' ? [{ at, index, part, size: part.source.value.length }] : [],
  );
}

function linkIn(part: ContentPart): RegExpExecArray | null {
  return part.type !== 'text' && part.source.type === 'url' ? LINK.exec(part.source.value) : null;
}

export function isAttachmentLink(part: ContentPart): boolean {
  return linkIn(part) !== null;
}

/** Puts the stored attachments back in place of the links that a snapshot gave the client. */
export function restoreAttachments<T extends Message>(message: T, find: (id: string) => Message | undefined): T {
  if (!Array.isArray(message.content)) return message;
  const content = partsOf(message).map((part) => {
    const link = linkIn(part);
    return (link && partsOf(find(unescape(link[1])))[Number(link[2])]) || part;
  });
  return { ...message, content };
}
