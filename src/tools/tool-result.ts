import { types } from 'node:util';

/** What a tool returned, as the text of its result. It never throws, because the tool has run by now. */
export function toolResultText(value: unknown): string {
  if (typeof value === 'string') return value;
  // The second way is for entities that point back at each other.
  for (const replacer of [readable, eachObjectOnce()]) {
    try {
      return JSON.stringify(value, replacer) ?? 'Done.';
    } catch {
      continue;
    }
  }
  return 'Done. The result cannot be shown as text.';
}

/** Keeps what JSON would refuse, or write as `{}`. */
function readable(_key: string, value: unknown): unknown {
  if (typeof value === 'bigint') return value.toString();
  if (types.isSet(value)) return [...value];
  if (types.isNativeError(value)) return { name: value.name, message: value.message };
  if (!types.isMap(value)) return value;
  return [...value.keys()].some((key) => typeof key === 'object') ? [...value] : Object.fromEntries(value);
}

function eachObjectOnce(): typeof readable {
  const seen = new WeakSet<object>();
  return (key, value) => {
    if (typeof value !== 'object' || value === null) return readable(key, value);
    if (seen.has(value)) return '[shown above]';
    seen.add(value);
    return readable(key, value);
  };
}
