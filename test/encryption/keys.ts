import { createHash } from 'node:crypto';

/** The same key for the same name, in every test. */
export const keyNamed = (name: string) => createHash('sha256').update(name).digest('base64');

/** The `encryption` option with these keys, of which the first is current. */
export function encryptionWith(current: string, ...others: string[]) {
  const ids = [current, ...others].filter((id) => id !== 'none');
  return { keys: Object.fromEntries(ids.map((id) => [id, keyNamed(id)])), current };
}
