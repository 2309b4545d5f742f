import type { Message } from '@ag-ui/core';
import { partsOf } from '../protocol/attachments.js';
import { linked, withValue } from '../protocol/message-values.js';
import { FRAME_BUDGET } from '../protocol/snapshot.js';
import type { BlobValue, StoredMessage, ThreadOwner } from '../sessions/stored.js';
import type { BlobsService, Encoding } from './blobs.service.js';

const NONE: readonly BlobValue[] = [];

export function blobValuesOf(message: Message | undefined): readonly BlobValue[] {
  return (message as StoredMessage | undefined)?.blobs ?? NONE;
}

export function hasBlobs(message: Message): boolean {
  return blobValuesOf(message).length > 0;
}

export function encodingAt(message: Message, index: number): Encoding {
  return (partsOf(message)[index]?.type ?? 'text') === 'text' ? 'utf8' : 'base64';
}

/** The message as the protocol knows it, with each value that is in a blob changed by `replace`. */
export function unstored(stored: Message, replace: (message: Message, value: BlobValue) => Message): Message {
  if (!hasBlobs(stored)) return stored;
  const { blobs, ...message } = stored as StoredMessage;
  return blobs!.reduce(replace, message as Message);
}

/** The message with other content, which what it had in blobs has no part in. */
export function withContent(stored: Message, content: Message['content']): Message {
  return { ...unstored(stored, (message, { index }) => withValue(message, index, '')), content } as Message;
}

/** The messages as a client gets them: whole where `texts` has the value, and otherwise with a link. */
export function forClient(messages: Message[], thread: string, texts?: Map<BlobValue, string | undefined>): Message[] {
  return messages.map((stored) =>
    unstored(stored, (message, value) => {
      const text = texts?.get(value);
      return text === undefined ? linked(message, value.index, thread) : withValue(message, value.index, text);
    }),
  );
}

export interface ChosenValue {
  value: BlobValue;
  encoding: Encoding;
}

/** The values that fit in so many characters, newest first. */
export function newestWithin(messages: Message[], room: number = FRAME_BUDGET): ChosenValue[] {
  const chosen: ChosenValue[] = [];
  for (const message of messages.filter(hasBlobs).reverse()) {
    for (const value of blobValuesOf(message)) {
      if (value.length > room) continue;
      room -= value.length;
      chosen.push({ value, encoding: encodingAt(message, value.index) });
    }
  }
  return chosen;
}

export function totalLength(values: readonly { length: number }[]): number {
  return values.reduce((sum, { length }) => sum + length, 0);
}

/** Reads the values that fit in `room`, and gives the others a link. */
export async function loadForClient(
  blobs: BlobsService,
  owner: ThreadOwner,
  messages: Message[],
  thread: string,
  room?: number,
): Promise<Message[]> {
  const texts = new Map<BlobValue, string>();
  const chosen = newestWithin(messages, room);
  const memory = blobs.budget.open(owner);
  try {
    await memory.reserve(totalLength(chosen.map(({ value }) => value)));
    for (const { value, encoding } of chosen) texts.set(value, await blobs.load(owner, value.blob, encoding));
  } finally {
    memory.release();
  }
  return forClient(messages, thread, texts);
}
