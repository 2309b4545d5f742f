import type { ContentPart, UserMessage } from '@ag-ui/client';

export type MediaPart = Exclude<ContentPart, { type: 'text' }>;

const MEDIA_KINDS = ['image', 'audio', 'video'] as const;

function readDataUrl(blob: Blob): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result as string);
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(blob);
  });
}

export async function inlineSource(blob: Blob): Promise<MediaPart['source']> {
  const url = await readDataUrl(blob);
  return { type: 'data', mimeType: blob.type || 'application/octet-stream', value: url.slice(url.indexOf(',') + 1) };
}

export async function attach(file: File): Promise<MediaPart> {
  const type = MEDIA_KINDS.find((kind) => file.type.startsWith(`${kind}/`)) ?? 'document';
  return { type, source: await inlineSource(file), metadata: { filename: file.name } };
}

export function nameOf(part: MediaPart): string {
  const filename: unknown = part.metadata?.filename;
  return typeof filename === 'string' ? filename : part.type;
}

/** Whether the server left the data out of its snapshot, and points to its own guarded route instead. */
export function isKeptOnServer({ source }: MediaPart, messageId: string, index: number): boolean {
  return source.type === 'url' && source.value.endsWith(`/attachments/${encodeURIComponent(messageId)}/${index}`);
}

export function partsOf(content: UserMessage['content']): ContentPart[] {
  return typeof content === 'string' ? [{ type: 'text', text: content }] : content;
}

export function textOf(content: UserMessage['content']): string {
  return partsOf(content)
    .flatMap((part) => (part.type === 'text' ? part.text : []))
    .join('\n');
}

export function contentOf(text: string, media: MediaPart[]): UserMessage['content'] {
  return media.length === 0 ? text : [...(text ? partsOf(text) : []), ...media];
}
