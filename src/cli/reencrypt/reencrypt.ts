import { setTimeout as sleep } from 'node:timers/promises';
import { idOf } from '../../encryption/keyring.js';
import { PayloadCodec } from '../../sessions/payload-codec.js';
import type { Database } from '../../sessions/postgres/database.js';
import type { RegisteredKey } from '../../sessions/postgres/key-registry.js';
import type { BlobReencryptor } from './blob-reencryptor.js';
import { PAYLOAD_TABLES } from './payload-tables.js';
import { TableReencryptor, type Outcome } from './table-reencryptor.js';

export interface Reencryption {
  /** Why something was left as it was. While there are any, every key is still needed. */
  problems: string[];
  /** The ids of the configured keys that no data needs. */
  unneeded: string[];
}

type Progress = (line: string) => void;

/** Rewrites all that is not stored under the current key, and then retires the other keys. */
export async function reencrypt(database: Database, blobs: BlobReencryptor, progress: Progress): Promise<Reencryption> {
  const { keys, keyring, sql } = database;
  const { current } = keyring;
  // A mistyped or made-up key would otherwise lock the app out of its own data.
  if (current && !(await keys.list()).some(({ label }) => label === current.label)) {
    throw new Error(`No app has started with "${current.id}" as its current key. Deploy that first.`);
  }
  const old = await unusedOldKeys(database, progress);
  const startedAt = performance.now();

  const problems = new Set<string>();
  const report = (name: string, outcome: Outcome): void => {
    progress(`${name}: ${outcome.rewritten} rewritten`);
    for (const problem of outcome.problems) problems.add(problem);
  };
  const codec = new PayloadCodec(keyring);
  for (const table of PAYLOAD_TABLES) report(table.name, await new TableReencryptor(sql, codec, table).run());
  report('agui_blobs', await blobs.run());
  if (problems.size) return { problems: [...problems], unneeded: [] };

  for (const { label } of old) await keys.retire(label, performance.now() - startedAt);
  const left = await oldKeys(database);
  if (left.length) return { problems: [stillInUse(left)], unneeded: [] };
  return { problems: [], unneeded: keyring.keys.filter((key) => key !== current).map(({ id }) => id) };
}

async function oldKeys({ keys, keyring }: Database): Promise<RegisteredKey[]> {
  return (await keys.list()).filter(({ label }) => label !== keyring.current?.label);
}

/** A replica that has stopped is known only by its silence, so this waits for the claim that it last made to end. */
async function unusedOldKeys(database: Database, progress: Progress): Promise<RegisteredKey[]> {
  const waitMs = Math.max(0, ...(await oldKeys(database)).map(({ inUseMs }) => inUseMs));
  if (waitMs) {
    progress(`Waiting ${Math.ceil(waitMs / 1000)} s, to see that no replica still writes with another key`);
    await sleep(waitMs + 50);
  }
  const old = await oldKeys(database);
  const inUse = old.filter(({ inUseMs }) => inUseMs > 0);
  if (inUse.length) throw new Error(stillInUse(inUse));
  return old;
}

function stillInUse(keys: RegisteredKey[]): string {
  const ids = keys.map(({ label }) => `"${idOf(label)}"`).join(' or ');
  return `A replica still writes with the key ${ids}. Give every replica the same encryption.current first.`;
}
