import { isDeepStrictEqual } from 'node:util';
import { isRecord } from '../protocol/json.js';

// People see a call's arguments after the interceptors. These functions compare what was `shown` with its `original`.

type Path = (string | number)[];

/** The edit with the original of each value that it leaves as shown. A value whose original is in doubt stays as it is. */
export function withOriginals(edit: unknown, shown: unknown, original: unknown): unknown {
  if (isDeepStrictEqual(edit, shown)) return original;
  if (Array.isArray(edit) && Array.isArray(shown) && Array.isArray(original) && shown.length === original.length)
    return listWithOriginals(edit, shown, original);
  if (!isRecord(edit) || !isRecord(shown) || !isRecord(original)) return edit;
  // An interceptor can leave a key out, or show another in its place.
  const unseen = Object.entries(original).filter(([key]) => !Object.hasOwn(shown, key));
  const removedStandIns = Object.entries(shown).filter(
    ([key]) => unseen.length && !Object.hasOwn(original, key) && !Object.hasOwn(edit, key),
  );
  const edited = Object.entries(edit).map(([key, value]) => [
    key,
    withOriginals(value, childOf(shown, key), childOf(original, key)),
  ]);
  return Object.fromEntries([...unseen, ...removedStandIns, ...edited.filter(([, value]) => value !== undefined)]);
}

/** Items go by their place while the list keeps its length, and otherwise by their looks. */
function listWithOriginals(edit: unknown[], shown: unknown[], original: unknown[]): unknown[] {
  const places = new Map<string, number | undefined>();
  for (const [at, item] of shown.entries()) {
    const looks = JSON.stringify(item);
    places.set(looks, places.has(looks) ? undefined : at);
  }
  return edit.map((item, at) => {
    const looks = JSON.stringify(item);
    if (edit.length !== shown.length) return places.get(looks) === undefined ? item : original[places.get(looks)!];
    const mayHaveMoved = places.has(looks) && !isDeepStrictEqual(item, shown[at]);
    return mayHaveMoved ? item : withOriginals(item, shown[at], original[at]);
  });
}

/** Where the value still has a mask, such as `[redacted]`: all the words and signs that showing added to some text. */
export function findMask(value: unknown, shown: unknown, original: unknown): Path | undefined {
  if (isDeepStrictEqual(shown, original)) return undefined;
  const originalTexts = new Set([...textsOf(original)].map(([, text]) => text));
  const masks = new Map<string, string[]>();
  for (const [path, text] of textsOf(shown)) {
    if (originalTexts.has(text)) continue;
    const before = path.reduce(childOf, original);
    const known = new Set(typeof before === 'string' ? tokensOf(before) : []);
    const added = tokensOf(text).filter((token) => !known.has(token));
    if (added.length) masks.set(added.join(' '), added);
  }
  for (const [path, text] of textsOf(value)) {
    if (originalTexts.has(text)) continue;
    const tokens = new Set(tokensOf(text));
    for (const mask of masks.values()) if (mask.every((token) => tokens.has(token))) return path;
  }
  return undefined;
}

/** A value that was made from `original`, with the parts hidden that `shown` hides. */
export function withMasks(value: unknown, shown: unknown, original: unknown): unknown {
  if (isDeepStrictEqual(shown, original)) return value;
  if (Array.isArray(value) && Array.isArray(shown) && Array.isArray(original))
    return value.length === shown.length ? value.map((item, at) => withMasks(item, shown[at], original[at])) : shown;
  if (!isRecord(value) || !isRecord(shown) || !isRecord(original)) return shown;
  const isMasked = (key: string): boolean => !isDeepStrictEqual(childOf(shown, key), childOf(original, key));
  // A masked value that is gone from its key may have moved to another.
  const mayHaveMoved = Object.keys(original).some((key) => isMasked(key) && !Object.hasOwn(value, key));
  const kept = Object.entries(value).filter(([key]) => !mayHaveMoved || Object.hasOwn(original, key));
  const standIns = Object.entries(shown).filter(([key]) => !Object.hasOwn(original, key));
  const masked = kept.map(([key, each]) => [key, withMasks(each, childOf(shown, key), childOf(original, key))]);
  return Object.fromEntries([...masked.filter(([, each]) => each !== undefined), ...standIns]);
}

export function childOf(holder: unknown, key: string | number): unknown {
  const has = typeof holder === 'object' && holder !== null && Object.hasOwn(holder, key);
  return has ? (holder as Record<string | number, unknown>)[key] : undefined;
}

/** Every key and every string. */
function* textsOf(value: unknown, path: Path = []): Generator<[Path, string]> {
  if (typeof value === 'string') yield [path, value];
  else if (Array.isArray(value)) for (const [at, item] of value.entries()) yield* textsOf(item, [...path, at]);
  else if (isRecord(value))
    for (const [key, each] of Object.entries(value)) {
      yield [[...path, key], key];
      yield* textsOf(each, [...path, key]);
    }
}

function tokensOf(text: string): string[] {
  return text.match(/\w+|(\S)\1*/g) ?? [];
}
