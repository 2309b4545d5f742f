import { types } from 'node:util';
import { isRecord } from '../protocol/json.js';

const TAG = '$agui';

/** Native items as JSON text, from which `parseItems` gets bytes and dates back. */
export function stringifyItems(value: unknown): string {
  return JSON.stringify(convert(value, true, new Set()));
}

export function parseItems(json: string): unknown {
  // A reviver makes parsing several times slower, and few items need one.
  return json.includes(`"${TAG}"`) ? JSON.parse(json, revive) : JSON.parse(json);
}

/** The value with nothing in it that JSON lacks: bytes become base64, and dates ISO text. */
export function plainJson(value: unknown): unknown {
  return convert(value, false, new Set());
}

// Cycles, maps, sets and big integers do not come back as such: items end up in the JSON of a request to a provider.
function convert(value: unknown, tagged: boolean, ancestors: Set<unknown>): unknown {
  if (typeof value === 'bigint') return value.toString();
  if (typeof value !== 'object' || value === null) return value;
  if (ancestors.has(value)) return '[Circular]';
  const tag = (kind: string, content: unknown): unknown => (tagged ? { [TAG]: kind, value: content } : content);
  if (types.isDate(value)) return tag('date', value.toJSON());
  if (types.isAnyArrayBuffer(value)) return tag('bytes', Buffer.from(value).toString('base64'));
  if (types.isUint8Array(value)) return tag('bytes', Buffer.from(value).toString('base64'));

  ancestors.add(value);
  const inner = (each: unknown): unknown => convert(each, tagged, ancestors);
  const own: unknown = 'toJSON' in value && typeof value.toJSON === 'function' ? value.toJSON() : value;
  let converted: unknown;
  if (own !== value) converted = inner(own);
  else if (Array.isArray(value) || types.isSet(value)) converted = [...value].map(inner);
  else {
    const entries = (types.isMap(value) ? [...value] : Object.entries(value)).map(([key, each]) => [key, inner(each)]);
    // Data that looks like a tag must come back as it was.
    converted = tagged && entries.some(([key]) => key === TAG) ? tag('entries', entries) : Object.fromEntries(entries);
  }
  ancestors.delete(value);
  return converted;
}

function revive(_key: string, stored: unknown): unknown {
  if (!isRecord(stored)) return stored;
  switch (stored[TAG]) {
    case 'date':
      return new Date((stored.value as string | null) ?? NaN);
    case 'bytes':
      return Buffer.from(stored.value as string, 'base64');
    case 'entries':
      return Object.fromEntries(stored.value as [string, unknown][]);
    default:
      return stored;
  }
}
