import type { AgentCapabilities, ContentPart, Message, PartSource } from '@ag-ui/core';
import { hasCharacter } from './long-text.js';
import { fileName, fileText, isTextFile } from './text-files.js';

export interface AttachmentPolicy {
  capabilities: AgentCapabilities;
  fileHandles: boolean;
}

export type MediaPart = Exclude<ContentPart, { type: 'text' }>;

/** The source as a URL: its own, or a data URL. */
export function sourceUrl(source: PartSource): string {
  return source.type === 'data' ? `data:${source.mimeType};base64,${source.value}` : source.value;
}

export function partsOf(message: Message | undefined): ContentPart[] {
  return Array.isArray(message?.content) ? message.content : [];
}

export function isMediaType(text: string): boolean {
  return /^[\w.+-]+\/[\w.+-]+(;[^,]*)?$/.test(text);
}

/** Why the agent cannot take this message, beginning with the path of the part. */
export function attachmentProblem(message: Message, policy: AttachmentPolicy): string | undefined {
  for (const [index, part] of partsOf(message).entries()) {
    const problem = part.type === 'text' ? undefined : partProblem(part, policy);
    if (problem) return `content[${index}]: ${problem}`;
  }
  return undefined;
}

export function takesKind({ type }: MediaPart, capabilities: AgentCapabilities): boolean {
  const takes = capabilities.multimodal?.input ?? {};
  return Boolean(type === 'document' ? takes.pdf || takes.file : takes[type]);
}

/** Whether the agent's model gets the text of this file in its place. */
export function readsAsText(part: MediaPart, capabilities: AgentCapabilities): boolean {
  return capabilities.custom?.textFiles === true && isTextFile(part);
}

function partProblem(part: MediaPart, { capabilities, fileHandles }: AttachmentPolicy): string | undefined {
  const { type, source } = part;
  const label = (): string =>
    JSON.stringify([fileName(part), source.mimeType].filter(Boolean).join(', ').slice(0, 300));
  if (readsAsText(part, capabilities)) {
    if (fileText(part) === undefined) return `the file (${label()}) cannot be read as text.`;
  } else if (!takesKind(part, capabilities)) {
    return `this agent does not take ${type} input${source.mimeType ? ` (${label()})` : ''}.`;
  }
  if (source.mimeType !== undefined && !isMediaType(source.mimeType)) {
    return 'mimeType is not a media type.';
  }
  if (source.type === 'file') return fileHandles ? undefined : 'file handles are off (see the fileHandles option).';
  // A framework that guesses the kind of a string would fetch a URL that is passed off as data.
  if (source.type === 'data')
    return hasCharacter(source.value, /[^\w+/=-]/) ? 'inline data must be base64.' : undefined;
  return /^https?:\/\//i.test(source.value) && URL.canParse(source.value)
    ? undefined
    : 'the URL must be http or https.';
}

/** Brings sources into one form: data URLs become inline data, and base64 loses its line breaks. */
export function tidyAttachments<T extends Message>(message: T): T {
  if (!Array.isArray(message.content)) return message;
  const content = partsOf(message).map((part) =>
    part.type === 'text' ? part : { ...part, source: tidy(part.source) },
  );
  return { ...message, content };
}

function tidy(source: PartSource): PartSource {
  if (source.type === 'file') return source;
  const header = /^\s*data:([^,]{0,200}?)(;base64)?,/i.exec(source.value);
  const mimeType = (header?.[1] || source.mimeType || (header ? 'text/plain' : undefined))?.trim().toLowerCase();
  if (!header && source.type === 'url') return { ...source, value: source.value.trim(), ...(mimeType && { mimeType }) };
  const data = source.value.slice(header?.[0].length);
  const base64 = header?.[2] && data.includes('%') ? unescapeBuffer(data).toString() : data;
  const value = header && !header[2] ? unescapeBuffer(data).toString('base64') : unwrapped(base64);
  return { type: 'data', mimeType: mimeType!, value };
}

/** Looking for four characters is many times quicker than running a pattern over megabytes that have none. */
function unwrapped(base64: string): string {
  return ['\n', '\r', ' ', '\t'].some((space) => base64.includes(space)) ? base64.replace(/\s+/g, '') : base64;
}

/** The bytes of a percent-encoded text, which need not be UTF-8. */
function unescapeBuffer(text: string): Buffer {
  const bytes = Buffer.from(text).toString('latin1');
  return Buffer.from(
    bytes.replace(/%([\da-f]{2})/gi, (_, hex: string) => String.fromCharCode(parseInt(hex, 16))),
    'latin1',
  );
}
