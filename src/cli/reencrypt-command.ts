import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { parseArgs } from 'node:util';
import { WRITE_MS } from '../blobs/blobs.service.js';
import { encryptionProblems } from '../config/encryption-options.js';
import { optionsFromEnvironment } from '../config/environment.js';
import { AguiSettings, type DatabaseOptions } from '../config/options.js';
import { fillAndValidate } from '../config/validate.js';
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
import { BlobReencryptor } from './reencrypt/blob-reencryptor.js';
import { reencrypt } from './reencrypt/reencrypt.js';

const USAGE = `Usage: nestjs-agui reencrypt [options]

  Rewrites all that is not stored under AGUI_ENCRYPTION_CURRENT, with the keys of AGUI_ENCRYPTION_KEYS.
  It can run beside the app, and goes on where it was if it is run again.

${COMMON_USAGE}
  --embedded <dir> The folder of an embedded database, whose app is stopped. Default: AGUI_DATABASE_EMBEDDED
  --blob-store <file>
                   A module whose default export is the app's attachments.store; for turning encryption on or off
  --grace <s>      How long the old bytes of a copied blob stay, for downloads under way. Default: 60, embedded 0`;

const PROBLEMS_SHOWN = 20;

export async function reencryptCommand(
  args: string[],
  environment = readEnvironment(),
  progress: (line: string) => void = console.log,
): Promise<CommandResult> {
  const { values } = parseArgs({ args, options: { ...COMMON_FLAGS, embedded: TEXT, 'blob-store': TEXT, grace: TEXT } });
  if (values.help) return ok(USAGE);
  // Keys are no flags, because other users of a machine can see those.
  const { encryption } = optionsFromEnvironment(environment);
  if (!encryption) throw new Error('Set AGUI_ENCRYPTION_KEYS and AGUI_ENCRYPTION_CURRENT as the app has them.');
  const invalid = encryptionProblems(encryption);
  if (invalid.length) throw new Error(invalid.join('; '));

  const options = chooseDatabase(databaseOptions(values, environment), values);
  const graceMs = 1000 * Number(values.grace ?? (options.embedded ? 0 : 60));
  if (!(graceMs >= 0 && graceMs <= WRITE_MS)) throw new Error(`--grace takes 0 to ${WRITE_MS / 1000} seconds.`);
  const settings = new AguiSettings();
  const store = values['blob-store'] && (await importStore(values['blob-store']));
  const unusable = fillAndValidate(settings, { encryption, attachments: { store } });
  if (unusable.length) throw new Error(`--blob-store: ${unusable.join('; ')}`);

  const database = await Database.open(options, encryption);
  try {
    const { problems, unneeded } = await reencrypt(
      database,
      new BlobReencryptor(database, settings, graceMs),
      progress,
    );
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

async function importStore(path: string): Promise<unknown> {
  const module = (await import(pathToFileURL(path).href)) as { default?: { default?: unknown } };
  // A file that was compiled to CommonJS has its default export one level down.
  return module.default?.default ?? module.default ?? module;
}

function notDone(problems: string[]): string {
  const more = problems.length > PROBLEMS_SHOWN ? [`… and ${problems.length - PROBLEMS_SHOWN} more.`] : [];
  const verdict = 'Some data was left as it was, so keep every key. Deal with the above, and run the command again.';
  return [...problems.slice(0, PROBLEMS_SHOWN), ...more, verdict].join('\n');
}
