import type { Message } from '@ag-ui/core';
import { largeValues, shortened } from '../protocol/message-values.js';
import type { RunBlobWriter } from './run-blob-writer.js';
import { forClient, newestWithin } from './stored-messages.js';

/**
 * Messages for a snapshot in a live run, which cannot wait for a store. A value of a blob is inline if the run has read
 * it anyway. With `onlyLinks`, no large value is.
 */
export function forSnapshot(messages: Message[], { reader, threadUrl }: RunBlobWriter, onlyLinks: boolean): Message[] {
  if (onlyLinks) {
    return forClient(messages, threadUrl).map((message) =>
      largeValues(message).reduce((rest, value) => shortened(rest, value, threadUrl), message),
    );
  }
  const texts = new Map(
    newestWithin(messages).map(({ value, encoding }) => [value, reader.textOf(value.blob, encoding)]),
  );
  return forClient(messages, threadUrl, texts);
}
