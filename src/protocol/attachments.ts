import type { AgentCapabilities, ContentPart, Message, PartSource } from '@ag-ui/core';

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

/** Why the agent cannot take this message, beginning with the path of the part. */
export function attachmentProblem(message: Message, policy: AttachmentPolicy): string | undefined {
  for (const [index, part] of partsOf(message).entries()) {
    const problem = part.type === 'text' ? undefined : partProblem(part, policy);
    if (problem) return `content[${index}]: ${problem}`;
  }
  return undefined;
}

function partProblem({ type, source }: MediaPart, { capabilities, fileHandles }: AttachmentPolicy): string | undefined {
  const takes = capabilities.multimodal?.input ?? {};
  if (!(type === 'document' ? takes.pdf || takes.file : takes[type])) return `this agent does not take ${type} input.`;
  if (source.mimeType !== undefined && !/^[\w.+-]+\/[\w.+-]+(;[^,]*)?$/.test(source.mimeType)) {
    return 'mimeType is not a media type.';
  }
  if (source.type === 'file') return fileHandles ? undefined : 'file handles are off (see the fileHandles option).';
  // A framework that guesses the kind of a string would fetch a URL that is passed off as data.
  if (source.type === 'data') return /[^\w+/=-]/.test(source.value) ? 'inline data must be base64.' : undefined;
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
  const header = /^\s*data:([^,]{1,200});base64,/i.exec(source.value);
  const mimeType = (header?.[1] ?? source.mimeType)?.trim().toLowerCase();
  if (!header && source.type === 'url') return { ...source, value: source.value.trim(), ...(mimeType && { mimeType }) };
  return { type: 'data', mimeType: mimeType!, value: source.value.slice(header?.[0].length).replace(/\s+/g, '') };
}
