import type { MediaPart } from '../protocol/attachments.js';

/** A file as the content part that its media type calls for. */
export function mediaPart(source: { type: 'data' | 'url'; mimeType: string; value: string }): MediaPart {
  const type = (['image', 'audio', 'video'] as const).find((kind) => source.mimeType.startsWith(`${kind}/`));
  return { type: type ?? 'document', source };
}
