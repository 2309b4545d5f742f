import { unescape } from 'node:querystring';
import { contentToText, type ContentPart, type Message, type UserMessage } from '@ag-ui/core';
import { partsOf } from '../protocol/attachments.js';
import { fingerprint } from '../protocol/long-text.js';
import {
  contentValues,
  EXCERPT_LENGTH,
  excerptOf,
  withPart,
  withValue,
  type MessageValue,
} from '../protocol/message-values.js';
import type { BlobValue, StoredMessage } from '../sessions/stored.js';
import { normalised, type Encoding } from './blobs.service.js';
import { blobValuesOf } from './stored-messages.js';

const UUID = '[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}';
const LINK = /\/threads\/[^/]+\/attachments\/([^/]+)\/(\d+)$/;
const UPLOAD = new RegExp(`/uploads/(${UUID})\\.(${UUID})$`);

export function uploadUrl(basePath: string, blobId: string, referenceId: string): string {
  return `${basePath}/uploads/${blobId}.${referenceId}`;
}

function match(pattern: RegExp, part: ContentPart): RegExpExecArray | null {
  return part.type !== 'text' && part.source.type === 'url' ? pattern.exec(part.source.value) : null;
}

/** Whether the part names a stored attachment or an upload. */
export function isAttachmentLink(part: ContentPart): boolean {
  return (match(LINK, part) ?? match(UPLOAD, part)) !== null;
}

/** A value of a new message that is yet to be read from its blob. The length of an upload is not known yet. */
export type SentValue = BlobValue & { upload?: string };

/** Puts back what the links and excerpts in a client's message stand for. What is in a blob is only noted. */
export function restoreValues<T extends Message>(sent: T, find: (id: string) => Message | undefined): T {
  let message = sent;
  const blobs: SentValue[] = [];
  const note = (holder: Message, from: number, index: number): boolean => {
    const value = blobValuesOf(holder).find((each) => each.index === from);
    return value !== undefined && blobs.push({ ...value, index }) > 0;
  };
  for (const [index, part] of partsOf(sent).entries()) {
    const [link, upload] = [match(LINK, part), match(UPLOAD, part)];
    const holder = link ? find(unescape(link[1])) : undefined;
    const linked = partsOf(holder)[Number(link?.[2])];
    if (linked) message = withPart(message, index, linked);
    if (upload) blobs.push({ index, blob: upload[1], upload: upload[2], length: 0, fingerprint: '' });
    if (upload || (linked && note(holder!, Number(link![2]), index))) message = withValue(message, index, '');
  }
  const stored = sent.role === 'user' ? find(sent.id) : undefined;
  for (const { index, text } of stored ? texts(sent) : []) {
    const whole = texts(stored!).find((value) => isShownAs(value, stored!, text));
    if (whole && !note(stored!, whole.index, index)) message = withValue(message, index, whole.text);
  }
  return blobs.length ? ({ ...message, blobs } as StoredMessage as T) : message;
}

/** A missing attachment is no change, since some clients do not send theirs again. */
export function hasNewAttachment(sent: UserMessage, stored: Message): boolean {
  const inRow = new Set(partsOf(stored).flatMap((part) => (part.type === 'text' ? [] : part.source.value)));
  const inBlobs = blobValuesOf(stored);
  return partsOf(sent).some((part) => {
    if (part.type === 'text' || match(LINK, part)) return false;
    const upload = match(UPLOAD, part);
    if (upload) return !inBlobs.some(({ blob }) => blob === upload[1]);
    return !inRow.has(part.source.value) && !findValue(inBlobs, part.source.value, 'base64');
  });
}

/** The client may hold a long text whole or as an excerpt, whichever way it is stored. */
export function hasSameText(sent: UserMessage, stored: UserMessage): boolean {
  const asStored = texts(sent).reduce((message, { index, text }) => {
    const inBlob = findValue(blobValuesOf(stored), text, 'utf8');
    const same = texts(stored).find((value) => value.index === inBlob?.index || isShownAs(value, stored, text));
    return same ? withValue(message, index, same.text) : message;
  }, sent);
  return contentToText(asStored.content) === contentToText(stored.content);
}

function texts(message: Message): MessageValue[] {
  return contentValues(message).filter(({ kind, text }) => kind === 'text' && text.length > EXCERPT_LENGTH);
}

function isShownAs({ index, text }: MessageValue, stored: Message, excerpt: string): boolean {
  return excerpt === (blobValuesOf(stored).some((value) => value.index === index) ? text : excerptOf(text));
}

function findValue(values: readonly BlobValue[], sent: string, encoding: Encoding): BlobValue | undefined {
  const text = normalised(sent, encoding);
  return values.find((value) => value.length === text.length && value.fingerprint === fingerprint(text));
}
