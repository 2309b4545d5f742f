import { hash } from 'node:crypto';

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** The value as a reader of its JSON would see it, sharing nothing with the original. */
export function jsonCopy<T>(value: T): T {
  return JSON.parse(JSON.stringify(value)) as T;
}

export function digest(text: string): string {
  return hash('sha256', text, 'base64url');
}

export function deepFreeze<T>(value: T): T {
  if (typeof value !== 'object' || value === null || Object.isFrozen(value) || ArrayBuffer.isView(value)) return value;
  for (const key in value) deepFreeze(value[key]);
  return Object.freeze(value);
}

/** A model's arguments, if they are a JSON object. Nothing is guessed from a fragment or an empty text. */
export function parseArguments(args: unknown): Record<string, unknown> | undefined {
  try {
    const value: unknown = typeof args === 'string' ? JSON.parse(args) : args;
    return isRecord(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

/** A path as a programmer would write it: `messages[0].content`. */
export function formatPath(path: readonly PropertyKey[]): string {
  return path
    .map((key, index) => (typeof key === 'number' ? `[${key}]` : `${index ? '.' : ''}${String(key)}`))
    .join('');
}
