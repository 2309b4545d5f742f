import { endOfString } from '../protocol/json-limits.js';
import { LARGE } from '../protocol/message-values.js';
import type { Encoding } from './blobs.service.js';

/** Starts a packed text. A text that starts with it by itself is always packed, so none is taken for references. */
const MARK = '\0';
const BASE64_RUN = /[A-Za-z0-9+/]*/y;
const BASE64_CHARACTER = /[A-Za-z0-9+/]/;

/** A stretch of a text that is worth a blob. With `utf8`, the stretch is a JSON string and `value` is what it holds. */
export interface Cut {
  value: string;
  encoding: Encoding;
}

export interface PackedValue {
  blob: string;
  encoding: Encoding;
  length: number;
}

export function isPacked(text: string | undefined): text is string {
  return text?.[0] === MARK;
}

export function mayPack(text: string): boolean {
  return text.length > LARGE.media || isPacked(text);
}

/** Replaces the long JSON strings and runs of base64 in any text with references. */
export async function pack(
  text: string,
  isKnown: (value: string) => boolean,
  save: (cut: Cut) => Promise<string>,
): Promise<string> {
  const pieces: (string | PackedValue)[] = [];
  for (const piece of cutStrings(text, isKnown).flatMap((each) =>
    typeof each === 'string' ? cutBase64(each) : each,
  )) {
    if (typeof piece === 'string') pieces.push(piece);
    else pieces.push({ blob: await save(piece), encoding: piece.encoding, length: piece.value.length });
  }
  return pieces.length === 1 && !isPacked(text) ? text : MARK + JSON.stringify(pieces);
}

function piecesOf(packed: string): (string | PackedValue)[] {
  return JSON.parse(packed.slice(MARK.length)) as (string | PackedValue)[];
}

export function packedValues(packed: string): PackedValue[] {
  return piecesOf(packed).filter((piece) => typeof piece !== 'string');
}

/** The text as it was. A value that `read` does not give is left out, with the `line` in its place. */
export async function unpack(
  packed: string,
  read: (value: PackedValue) => Promise<string> | undefined,
  line: string,
): Promise<string> {
  const pieces = piecesOf(packed);
  let text = '';
  for (let at = 0; at < pieces.length; at++) {
    const piece = pieces[at];
    const value = typeof piece === 'string' ? piece : await read(piece);
    if (typeof piece === 'string' || piece.encoding === 'utf8') {
      text += typeof piece === 'string' ? piece : JSON.stringify(value ?? line);
    } else if (value !== undefined) text += value;
    else {
      // A file whose data is a sentence would be refused, so the content block around it becomes one of text.
      const [before, after] = [pieces[at - 1] as string, pieces[at + 1] as string];
      const block = enclosingBlock(before, after);
      if (block) pieces[at + 1] = after.slice(block.after);
      text = block ? text.slice(0, -block.before) + JSON.stringify({ type: 'text', text: line }) : text + line;
    }
  }
  return text;
}

/** How far the nearest list entry that has a `type` reaches to either side of a place inside a JSON string. */
function enclosingBlock(before: string, after: string): { before: number; after: number } | undefined {
  const start = [...before.matchAll(/[[,]\{"type":/g)].at(-1)?.index;
  if (start === undefined) return undefined;
  const text = before.slice(start + 1) + after;
  const place = before.length - start - 1;
  for (let at = 0, depth = 0; at < text.length; at++) {
    if (text[at] === '"') at = endOfString(text, at);
    else if (text[at] === '{') depth++;
    else if (text[at] === '}' && --depth === 0)
      return at < place ? undefined : { before: place, after: at + 1 - place };
  }
  return undefined;
}

/** A string that holds base64 is left to `cutBase64`, unless it is the text of a message and so has a blob already. */
function cutStrings(text: string, isKnown: (value: string) => boolean): (string | Cut)[] {
  const pieces: (string | Cut)[] = [];
  let from = 0;
  for (let start = text.indexOf('"'); start !== -1;) {
    const end = endOfString(text, start) + 1;
    const literal = end - start > LARGE.text ? text.slice(start, end) : undefined;
    const value = literal && parseString(literal);
    if (value && (isKnown(value) || cutBase64(literal).length === 1) && JSON.stringify(value) === literal) {
      pieces.push(text.slice(from, start), { value, encoding: 'utf8' });
      from = end;
    }
    start = text.indexOf('"', end);
  }
  return [...pieces, text.slice(from)];
}

/** Undefined unless the literal is JSON, and its value can be written as UTF-8. */
function parseString(literal: string): string | undefined {
  try {
    const value = JSON.parse(literal) as string;
    return value.isWellFormed() ? value : undefined;
  } catch {
    return undefined;
  }
}

/** Probes the text in strides, since a run that is long enough covers one of them. */
function cutBase64(text: string): (string | Cut)[] {
  const pieces: (string | Cut)[] = [];
  let from = 0;
  for (let probe = 0; probe < text.length; probe += LARGE.media / 2) {
    BASE64_RUN.lastIndex = probe;
    BASE64_RUN.test(text);
    let [start, end] = [probe, BASE64_RUN.lastIndex];
    if (end - start < LARGE.media / 2) continue;
    while (start > from && BASE64_CHARACTER.test(text[start - 1])) start--;
    probe = end += /^={0,2}/.exec(text.slice(end, end + 2))![0].length;
    // Only whole groups of four come back from their bytes as they were.
    const last = text.slice(end - 4, end);
    if (Buffer.from(last, 'base64').toString('base64') !== last) end -= 4;
    start += (end - start) % 4;
    if (end - start <= LARGE.media) continue;
    pieces.push(text.slice(from, start), { value: text.slice(start, end), encoding: 'base64' });
    from = end;
  }
  return [...pieces, text.slice(from)];
}
