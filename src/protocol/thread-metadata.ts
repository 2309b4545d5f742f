import { refusal } from './errors.js';
import { isRecord } from './json.js';
import type { MetadataChanges, ThreadMetadata, ThreadSummary } from './views.js';

/** For the app and for clients each, so that a client cannot use up the app's room. */
const MAX_KEYS = 16;
const MAX_VALUE_LENGTH = 256;
const KEY = /^[a-z][\w.:-]{0,63}$/i;

export type MetadataState = Pick<ThreadSummary, 'metadata' | 'lockedKeys'>;

export interface MetadataUpdate {
  by: 'app' | 'client';
  changes: MetadataChanges;
}

export function checkMetadataChanges(given: unknown): MetadataChanges {
  return checked(given, (value) => (value ?? null) === null || isValue(value), 'or null');
}

/** A value that is missing by mistake must not widen the filter to every thread. */
export function checkMetadataFilter(given: unknown): ThreadMetadata {
  return checked(given, (value) => value !== '' && isValue(value), 'and not empty') as ThreadMetadata;
}

/** The metadata after the update. A key that the app sets is locked until the app removes it. */
export function updatedMetadata(current: MetadataState, { by, changes }: MetadataUpdate): MetadataState {
  const values = new Map(Object.entries(current.metadata));
  const locked = new Set(current.lockedKeys);
  for (const [key, value] of Object.entries(changes)) {
    if (value === undefined) continue;
    // A client may send back what it has read.
    if (by === 'client' && locked.has(key) && value !== values.get(key))
      throw refusal('forbidden', `metadata.${key} was set by the app, so a client cannot change it.`);
    if (value === null) {
      values.delete(key);
      locked.delete(key);
    } else {
      values.set(key, value);
      if (by === 'app') locked.add(key);
    }
  }
  if (Math.max(locked.size, values.size - locked.size) > MAX_KEYS) throw tooManyKeys();
  return { metadata: Object.fromEntries(values), ...(locked.size > 0 && { lockedKeys: [...locked] }) };
}

function isValue(value: unknown): boolean {
  if (typeof value === 'string') return value.length <= MAX_VALUE_LENGTH;
  return typeof value === 'boolean' || Number.isFinite(value);
}

function checked(given: unknown, fits: (value: unknown) => boolean, more: string): MetadataChanges {
  if (!isRecord(given) || Symbol.iterator in given)
    throw refusal('invalid_input', 'metadata must be an object of keys and values.');
  const entries = Object.entries(given);
  // Room to remove all keys of the app and of clients, and to set as many.
  if (entries.length > 4 * MAX_KEYS) throw tooManyKeys();
  for (const [key, value] of entries) {
    if (!KEY.test(key)) {
      const rule = 'start with a letter, and have at most 64 letters, digits, _, -, . or :';
      throw refusal('invalid_input', `metadata key ${JSON.stringify(key.slice(0, 80))} must ${rule}.`);
    }
    if (!fits(value)) {
      const rule = `a number, a boolean or text of at most ${MAX_VALUE_LENGTH} characters, ${more}`;
      throw refusal('invalid_input', `metadata.${key} must be ${rule}.`);
    }
  }
  return Object.fromEntries(entries) as MetadataChanges;
}

function tooManyKeys(): Error {
  return refusal('invalid_input', `metadata must have at most ${MAX_KEYS} keys of the app's and ${MAX_KEYS} others.`);
}
