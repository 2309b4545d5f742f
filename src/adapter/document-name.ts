import type { MediaPart } from '../protocol/attachments.js';
import { fileName } from '../protocol/text-files.js';

/** The part's `metadata.filename`, or one made up: OpenAI refuses an inline file without a name and an extension. */
export function documentName(part: MediaPart): string {
  const subtype = (part.source.mimeType ?? 'application/pdf').replace(/^[^/]*\/|;.*$/g, '');
  return fileName(part) ?? `document.${subtype === 'plain' ? 'txt' : subtype}`;
}
