import type { ContentPart, Message } from '@ag-ui/core';
import { partsOf } from './attachments.js';
import { isRecord } from './json.js';
import { toolCallsOf } from './transcript.js';

export const EXCERPT_LENGTH = 2000;
/** In characters. A longer value is kept in a blob. Text gets more room, since it compresses and is read more often. */
export const LARGE = { media: 32 * 2 ** 10, text: 256 * 2 ** 10 };

/** A piece of a message that can be large, and that the attachment route serves under its `index`. */
export interface MessageValue {
  index: number;
  /** The `text` of media is base64. */
  kind: 'media' | 'text' | 'json';
  text: string;
  mimeType: string;
}

/** An entry of a message's `metadata.excerpts`. */
export interface Excerpt {
  index: number;
  /** Where the whole text is. */
  url: string;
}

const TEXT = { kind: 'text', mimeType: 'text/plain; charset=utf-8' } as const;
const JSON_TEXT = { kind: 'json', mimeType: 'application/json' } as const;

/** The message's text and inline attachments. Content that is a string has the index 0. */
export function contentValues(message: Message): MessageValue[] {
  if (typeof message.content === 'string') return [{ index: 0, text: message.content, ...TEXT }];
  return partsOf(message).flatMap((part, index): MessageValue | [] => {
    if (part.type === 'text') return { index, text: part.text, ...TEXT };
    const { source } = part;
    return source.type === 'data' ? { index, kind: 'media', text: source.value, mimeType: source.mimeType } : [];
  });
}

/** Those, and an activity's content or the arguments of calls, which count from 1. */
export function allValues(message: Message): MessageValue[] {
  if (message.role === 'activity') return [{ index: 0, text: JSON.stringify(message.content), ...JSON_TEXT }];
  const calls = toolCallsOf(message);
  const args = calls.map((call, at) => ({ index: at + 1, text: call.function.arguments, ...JSON_TEXT }));
  return [...contentValues(message), ...args];
}

export function isLarge({ kind, text }: MessageValue): boolean {
  return kind !== 'json' && text.length > LARGE[kind];
}

/** Quick for the usual message, whose content is a short string. */
export function largeValues(message: Message): MessageValue[] {
  const { content } = message;
  return typeof content === 'string' && content.length <= LARGE.text ? [] : contentValues(message).filter(isLarge);
}

/** How many characters the messages hold in large values. */
export function largeLength(messages: Message[]): number {
  let length = 0;
  for (const message of messages) for (const { text } of largeValues(message)) length += text.length;
  return length;
}

export function excerptOf(text: string, length: number = EXCERPT_LENGTH): string {
  return `${text.slice(0, length).toWellFormed()}\n\n[This is an excerpt. The whole text has ${text.length} characters.]`;
}

export function threadUrl(basePath: string, threadId: string): string {
  return `${basePath}/threads/${encodeURIComponent(threadId)}`;
}

/** The message with a link in place of the attachment, or a marked excerpt in place of the text. */
export function shortened<T extends Message>(message: T, { index, kind, text }: MessageValue, thread: string): T {
  return linked(kind === 'media' ? message : withValue(message, index, standIn(kind, text)), index, thread);
}

function standIn(kind: MessageValue['kind'], text: string): string {
  return kind === 'json' ? JSON.stringify({ excerpt: excerptOf(text) }) : excerptOf(text);
}

/** Points the value at the attachment route: an attachment by its source, and text through the message's metadata. */
export function linked<T extends Message>(message: T, index: number, thread: string): T {
  const url = `${thread}/attachments/${encodeURIComponent(message.id.toWellFormed())}/${index}`;
  const part = partsOf(message)[index];
  if (part && part.type !== 'text')
    return withPart(message, index, { ...part, source: { type: 'url', value: url, mimeType: part.source.mimeType } });
  return withExcerpts(message, [...otherExcerpts(message, index), { index, url }]);
}

/** The message with the whole value at `index`. */
export function withValue<T extends Message>(given: T, index: number, text: string): T {
  const message = given.metadata?.excerpts ? withExcerpts(given, otherExcerpts(given, index)) : given;
  if (message.role === 'activity') return { ...message, content: JSON.parse(text) as unknown };
  if (message.role === 'assistant' && index > 0) {
    const call = message.toolCalls![index - 1];
    const changed = { ...call, function: { ...call.function, arguments: text } };
    return { ...message, toolCalls: message.toolCalls!.with(index - 1, changed) };
  }
  const part = partsOf(message)[index];
  if (!part) return { ...message, content: text };
  if (part.type === 'text') return withPart(message, index, { ...part, text });
  return withPart(message, index, { ...part, source: { type: 'data', mimeType: part.source.mimeType!, value: text } });
}

export function withPart<T extends Message>(message: T, index: number, part: ContentPart): T {
  return { ...message, content: partsOf(message).with(index, part) };
}

function otherExcerpts({ metadata }: Message, index: number): unknown[] {
  const excerpts: unknown[] = Array.isArray(metadata?.excerpts) ? metadata.excerpts : [];
  return excerpts.filter((each) => !isRecord(each) || each.index !== index);
}

function withExcerpts<T extends Message>({ metadata: given, ...message }: T, excerpts: unknown[]): T {
  const { excerpts: _old, ...others } = given ?? {};
  const metadata = excerpts.length ? { ...others, excerpts } : others;
  return { ...message, ...(Object.keys(metadata).length > 0 && { metadata }) } as T;
}
