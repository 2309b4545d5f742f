import type { MediaPart } from '../protocol/attachments.js';

/** A generated file as the content part that its media type calls for. `value` is base64, a data URL or a link. */
export function mediaPart(value: string, mimeType?: string): MediaPart {
  const [header, inHeader] = /^data:([^;,]+);base64,/.exec(value) ?? [];
  if (header) return mediaPart(value.slice(header.length), inHeader);
  const type = (['image', 'audio', 'video'] as const).find((kind) => mimeType?.startsWith(`${kind}/`)) ?? 'document';
  // Base64 has no colon.
  if (/^\w{2,10}:/.test(value)) return { type, source: { type: 'url', value, mimeType } };
  return { type, source: { type: 'data', value, mimeType: mimeType ?? 'application/octet-stream' } };
}
