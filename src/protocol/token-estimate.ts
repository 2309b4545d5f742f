// For estimates, since every provider counts in its own way.
export const BYTES_PER_TOKEN = 4;
export const TOKENS_PER_ATTACHMENT = 2000;

/** Fields that hold text in every provider's format, whatever that text looks like. */
const TEXT_FIELDS = new Set(['text', 'content', 'output', 'arguments']);
const STARTS_AS_FILE = /^(data:[^,]{0,200};base64,|[\w+/-]{500})/;

/** Estimates a prompt in any framework's form from the text in it. A file counts the same at any size. */
export function estimateTokens(prompt: unknown): number {
  const seen = new Set<unknown>();
  const left: [field: string, value: unknown][] = [['text', prompt]];
  let bytes = 0;
  let files = 0;
  while (left.length) {
    const [field, value] = left.pop()!;
    if (typeof value === 'string') {
      if (!TEXT_FIELDS.has(field) && STARTS_AS_FILE.test(value)) files++;
      else bytes += Buffer.byteLength(value);
    } else if (typeof value === 'object' && value !== null && !seen.has(value)) {
      seen.add(value);
      if (ArrayBuffer.isView(value)) files++;
      else for (const entry of Object.entries(value)) left.push(entry);
    }
  }
  return Math.ceil(bytes / BYTES_PER_TOKEN) + files * TOKENS_PER_ATTACHMENT;
}
