import { crc32 } from 'node:zlib';

// A pattern or a conversion to UTF-8 takes about a millisecond per megabyte. These go through Node's native codecs,
// a slice at a time, which is several times quicker on the base64 of a file.

/** A multiple of four, so that each slice of base64 decodes alone. */
const SLICE_LENGTH = 2 ** 16;
const scratch = Buffer.allocUnsafeSlow(2 * SLICE_LENGTH);

/** V8 answers this without a scan for a string that it holds in one byte per character. */
function isLatin1(text: string): boolean {
  return !/[\u0100-\uffff]/.test(text);
}

/** Whether the text has a character that matches. The pattern must match none of either base64 alphabet. */
export function hasCharacter(text: string, pattern: RegExp): boolean {
  for (let at = 0; at < text.length; at += SLICE_LENGTH) {
    const slice = text.slice(at, at + SLICE_LENGTH);
    // The decoder skips what is not base64, so only a slice without any such character gives this many bytes.
    const isBase64 = isLatin1(slice) && scratch.write(slice, 'base64') === (SLICE_LENGTH / 4) * 3;
    if (!isBase64 && pattern.test(slice)) return true;
  }
  return false;
}

/** A run asks twice: to recognise a repeated request, and to store the value. Weak, so that the text can be freed. */
let last: WeakRef<{ text: string; fingerprint: string }> | undefined;

/** Tells whether a client sends the same value again, at little cost. It is no defence against a crafted one. */
export function fingerprint(text: string): string {
  const known = last?.deref();
  if (known?.text === text) return known.fingerprint;
  let sum = 0;
  for (let at = 0; at < text.length; at += SLICE_LENGTH) {
    const slice = text.slice(at, at + SLICE_LENGTH);
    sum = crc32(scratch.subarray(0, scratch.write(slice, isLatin1(slice) ? 'latin1' : 'utf16le')), sum);
  }
  const found = { text, fingerprint: `${text.length}.${sum}` };
  last = new WeakRef(found);
  return found.fingerprint;
}
