import type { MediaPart } from './attachments.js';

const TEXT_TYPE = /^text\/|[/+](json|xml|(x-)?(csv|yaml|toml|sql|sh|ndjson|jsonl|javascript|typescript))(;|$)/;
// Browsers send these for a type that they do not know, and on Windows for a CSV file.
const VAGUE_TYPE = /^application\/(octet-stream|vnd\.ms-excel)(;|$)/;
const TEXT_NAME = /\.(txt|csv|tsv|md|log|json|jsonl|xml|ya?ml|toml|sql)$/i;

/** The part's `metadata.filename`. */
export function fileName({ metadata }: MediaPart): string | undefined {
  const given = (metadata as { filename?: unknown } | undefined)?.filename;
  return typeof given === 'string' && given ? given : undefined;
}

/** An inline document that is text, such as a CSV file. */
export function isTextFile(part: MediaPart): boolean {
  if (part.type !== 'document' || part.source.type !== 'data') return false;
  const { mimeType } = part.source;
  return TEXT_TYPE.test(mimeType) || (VAGUE_TYPE.test(mimeType) && TEXT_NAME.test(fileName(part) ?? ''));
}

/** What a text file says. Nothing if it is binary after all, or its charset is unknown. */
export function fileText({ source }: MediaPart): string | undefined {
  const bytes = Buffer.from(source.value, 'base64');
  const mark = { fffe: 'utf-16le', feff: 'utf-16be' }[bytes.toString('hex', 0, 2)];
  const charset = mark ?? /;\s*charset="?([\w-]+)/.exec(source.mimeType ?? '')?.[1];
  // Excel saves CSV files in Windows-1252, and nothing says so.
  const text = charset ? decode(bytes, charset) : (decode(bytes, 'utf-8') ?? decode(bytes, 'windows-1252'));
  return text?.includes('\0') ? undefined : text;
}

function decode(bytes: Buffer, charset: string): string | undefined {
  try {
    // As a stream, since otherwise Node 20 reads Windows-1252 as Latin-1, which has no euro sign.
    const decoder = new TextDecoder(charset, { fatal: true });
    return decoder.decode(bytes, { stream: true }) + decoder.decode();
  } catch {
    return undefined;
  }
}
