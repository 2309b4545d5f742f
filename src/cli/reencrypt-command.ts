import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { encryptionProblems } from '../config/encryption-options.js';
import { optionsFromEnvironment } from '../config/environment.js';
import type { DatabaseOptions } from '../config/options.js';
import { reencrypt } from './reencrypt/reencrypt.js';
import { Database } from '../sessions/postgres/database.js';
import {
  COMMON_FLAGS,
  COMMON_USAGE,
  databaseOptions,
  ok,
  readEnvironment,
  TEXT,
  type CommandResult,
} from './command.js';

const USAGE = `Usage: nestjs-agui reencrypt [options]

  Rewrites all that is not stored under AGUI_ENCRYPTION_CURRENT, with the keys of AGUI_ENCRYPTION_KEYS.
  It can run beside the app, and goes on where it was if it is run again.

${COMMON_USAGE}
  --embedded <dir> The folder of an embedded database, whose app is stopped. Default: AGUI_DATABASE_EMBEDDED`;

const PROBLEMS_SHOWN = 20;

export async function reencryptCommand(
  args: string[],
  environment = readEnvironment(),
  progress: (line: string) => void = console.log,
): Promise<CommandResult> {
  const { values } = parseArgs({ args, options: { ...COMMON_FLAGS, embedded: TEXT } });
  if (values.help) return ok(USAGE);
  // Keys are no flags, because other users of a machine can see those.
  const { encryption } = optionsFromEnvironment(environment);
  if (!encryption) throw new Error('Set AGUI_ENCRYPTION_KEYS and AGUI_ENCRYPTION_CURRENT as the app has them.');
  const invalid = encryptionProblems(encryption);
  if (invalid.length) throw new Error(invalid.join('; '));

  const database = await Database.open(chooseDatabase(databaseOptions(values, environment), values), encryption);
  try {
    const { problems, unneeded } = await reencrypt(database, progress);
    if (problems.length) return { output: notDone(problems), exitCode: 1 };
    const { current } = database.keyring;
    const done = current ? `Everything is encrypted with the key "${current.id}".` : 'Nothing is encrypted now.';
    return ok([done, ...unneeded.map((id) => `The key "${id}" is no longer needed, except for backups.`)].join('\n'));
  } finally {
    await database.close();
  }
}

function chooseDatabase(options: DatabaseOptions, flags: { url?: string; embedded?: string }): DatabaseOptions {
  if (flags.url && flags.embedded) throw new Error('Pass only one of --url and --embedded.');
  const embedded = flags.url ? undefined : (flags.embedded ?? options.embedded);
  if (!embedded && !options.url) throw new Error('No database is named. Pass --url or --embedded.');
  if (embedded && !existsSync(join(embedded, 'data'))) throw new Error(`There is no embedded database in ${embedded}.`);
  return Object.assign(options, { embedded, migrate: false });
}

function notDone(problems: string[]): string {
  const more = problems.length > PROBLEMS_SHOWN ? [`… and ${problems.length - PROBLEMS_SHOWN} more.`] : [];
  const verdict = 'Some data was left as it was, so keep every key. Deal with the above, and run the command again.';
  return [...problems.slice(0, PROBLEMS_SHOWN), ...more, verdict].join('\n');
}
