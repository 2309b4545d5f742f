import type { MediaPart } from '../protocol/attachments.js';

/** The part's `metadata.filename`, or one made up: OpenAI refuses an inline file without a name and an extension. */
export function documentName({ metadata, source: { mimeType = 'application/pdf' } }: MediaPart): string {
  const given = (metadata as { filename?: unknown } | undefined)?.filename;
  if (typeof given === 'string' && given) return given;
  const subtype = mimeType.replace(/^[^/]*\/|;.*$/g, '');
  return `document.${subtype === 'plain' ? 'txt' : subtype}`;
}
