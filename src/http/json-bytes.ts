import { isAscii } from 'node:buffer';
import { randomUUID } from 'node:crypto';
import { refusal } from '../protocol/errors.js';
import { parseBoundedJson, type JsonLimits } from '../protocol/json-limits.js';
import { hasCharacter } from '../protocol/long-text.js';

const UTF8 = new TextDecoder('utf-8', { fatal: true });
const [QUOTE, BACKSLASH] = Buffer.from('"\\');
const LONG_BYTES = 2 ** 19;

export function parseJsonBytes(bytes: Buffer, charset: string, limits: JsonLimits): unknown {
  const quickly = charset === 'utf-8' && bytes.length > LONG_BYTES ? parseAroundLongStrings(bytes, limits) : undefined;
  return quickly ?? parseBoundedJson(decode(bytes, charset), limits);
}

/**
 * Copies each long string that needs no decoding, such as a file's base64, straight from the bytes, and parses only
 * the rest. Undefined if there is none, or if anything is amiss: parsing the whole then gives the result or the error.
 */
function parseAroundLongStrings(bytes: Buffer, limits: JsonLimits): unknown {
  const strings = new Map<unknown, string>();
  const rest: Buffer[] = [];
  let from = 0;
  for (const [start, end] of longStretches(bytes)) {
    const stretch = bytes.subarray(start, end);
    if (stretch.includes(BACKSLASH) || !isAscii(stretch)) continue;
    // Read as Latin-1, it would live outside the heap, where it sets off several full garbage collections.
    const text = stretch.toString('utf8');
    if (hasCharacter(text, /[^ -~]/)) continue;
    const standIn = randomUUID();
    strings.set(standIn, text);
    rest.push(bytes.subarray(from, start), Buffer.from(standIn));
    from = end;
  }
  if (!strings.size) return undefined;
  const putBack = (_: string, value: unknown): unknown => {
    const text = strings.get(value);
    return strings.delete(value) ? text : value;
  };
  try {
    const parsed = parseBoundedJson(decode(Buffer.concat([...rest, bytes.subarray(from)]), 'utf-8'), limits, putBack);
    // A stand-in that is left over was not a whole value, but a key or the end of a string.
    return strings.size ? undefined : parsed;
  } catch {
    return undefined;
  }
}

/** The long stretches between two quotes. It probes in strides, since each of them covers a probe. */
function* longStretches(bytes: Buffer): Iterable<[number, number]> {
  for (let probe = LONG_BYTES; probe < bytes.length; probe += LONG_BYTES) {
    const start = bytes.lastIndexOf(QUOTE, probe) + 1;
    probe = bytes.indexOf(QUOTE, probe);
    if (probe === -1) return;
    if (start > 0 && probe - start > LONG_BYTES) yield [start, probe];
  }
}

function decode(bytes: Buffer, charset: string): string {
  try {
    return (charset === 'utf-8' ? UTF8 : new TextDecoder(charset, { fatal: true })).decode(bytes);
  } catch {
    throw refusal(
      'invalid_json',
      'body: not valid text in its charset, which is UTF-8 unless Content-Type names another.',
    );
  }
}
