import { createHash } from 'node:crypto';
import { reencryptCommand } from '../../src/cli/reencrypt-command.js';
import type { TestDatabase } from '../support/database.js';

/** The same key for the same name, in every test. */
export const keyNamed = (name: string) => createHash('sha256').update(name).digest('base64');

/** The `encryption` option with these keys, of which the first is current. */
export function encryptionWith(current: string, ...others: string[]) {
  const ids = [current, ...others].filter((id) => id !== 'none');
  return { keys: Object.fromEntries(ids.map((id) => [id, keyNamed(id)])), current };
}

/** Runs the `reencrypt` command with these keys. */
export async function reencrypt(
  database: TestDatabase,
  { keys, current }: ReturnType<typeof encryptionWith>,
  ...flags: string[]
) {
  const args = database.embedded
    ? ['--embedded', database.embedded]
    : ['--url', database.url!, '--schema', database.schema!];
  const pairs = Object.entries(keys).map((pair) => pair.join(':'));
  const environment = { AGUI_ENCRYPTION_KEYS: pairs.join(), AGUI_ENCRYPTION_CURRENT: current };
  const progress: string[] = [];
  return {
    ...(await reencryptCommand([...args, '--grace', '0', ...flags], environment, (line) => progress.push(line))),
    progress,
  };
}
