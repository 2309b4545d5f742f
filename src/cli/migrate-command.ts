import { existsSync, readFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { parse } from 'dotenv';
import { schemaPrefix } from '../../migrations/sql-migration.js';
import { optionsFromEnvironment } from '../config/environment.js';
import { DatabaseOptions } from '../config/options.js';
import { fillAndValidate } from '../config/validate.js';
import { postgresDataSource } from '../sessions/postgres/database.js';
import { createSchemaSql, MIGRATIONS, migrationSql, Migrator } from '../sessions/postgres/migrator.js';

const USAGE = `Usage: nestjs-agui migrate [status | revert] [options]

  (none)           Run the pending migrations
  status           Show the schema version; exits with 1 if migrations are pending
  revert           Undo the newest migration; needs --yes, since it can drop data

  --url <url>      Default: AGUI_DATABASE_URL, then DATABASE_URL, also from ./.env
  --schema <name>  Default: AGUI_DATABASE_SCHEMA, then the connection's search path
  --ssl-ca <file>  Connect over TLS, and trust this certificate authority
  --sql            Print the SQL instead of running it; without a URL, for an empty database`;

export interface CommandResult {
  output: string;
  exitCode: number;
}

const ok = (output: string): CommandResult => ({ output, exitCode: 0 });

export async function migrateCommand(args: string[]): Promise<CommandResult> {
  const [text, flag] = [{ type: 'string' }, { type: 'boolean' }] as const;
  const options = { url: text, schema: text, 'ssl-ca': text, sql: flag, yes: flag, help: { ...flag, short: 'h' } };
  const { values, positionals } = parseArgs({ args, options, allowPositionals: true });
  const [command, action = 'up', ...extra] = positionals;
  if (values.help) return ok(USAGE);
  if (command !== 'migrate' || !['up', 'status', 'revert'].includes(action) || extra.length) throw new Error(USAGE);

  const database = databaseOptions(values);
  const { schema } = database;
  if (!database.url) {
    if (values.sql && action === 'up') return ok(upScript(MIGRATIONS, schema));
    throw new Error('No database is named. Pass --url, or set DATABASE_URL.');
  }
  const dataSource = await postgresDataSource(database).initialize();
  try {
    const migrator = new Migrator(dataSource, schema);
    const { version, pending } = await migrator.status();
    if (action === 'status') {
      const names = pending.map(({ name }) => name).join(', ') || 'none';
      return { output: `Schema version ${version}. Pending: ${names}.`, exitCode: pending.length ? 1 : 0 };
    }
    if (action === 'up') {
      if (values.sql) return ok(upScript(pending, schema));
      return ok((await migrator.migrate()).map(({ name }) => `Ran ${name}.`).join('\n') || 'The schema is up to date.');
    }
    if (values.sql) return ok(script(MIGRATIONS[version - 1]?.downSql(schemaPrefix(schema)) ?? []));
    if (!values.yes) throw new Error('Reverting can drop stored threads. Check it with --sql, then repeat with --yes.');
    const reverted = await migrator.revert();
    return ok(reverted ? `Reverted ${reverted.name}.` : 'There is nothing to revert.');
  } finally {
    await dataSource.destroy();
  }
}

function databaseOptions(flags: { url?: string; schema?: string; 'ssl-ca'?: string }): DatabaseOptions {
  const file = existsSync('.env') ? parse(readFileSync('.env')) : {};
  const environment: NodeJS.ProcessEnv = { ...file, ...process.env };
  const { database } = optionsFromEnvironment(environment);
  const url = flags.url ?? database?.url ?? (environment.DATABASE_URL?.trim() || undefined);
  const ssl = flags['ssl-ca'] ? { ca: readFileSync(flags['ssl-ca'], 'utf8') } : database?.ssl;
  const options = new DatabaseOptions();
  const problems = fillAndValidate(options, { ...database, url, ssl, schema: flags.schema ?? database?.schema });
  if (problems.length) throw new Error(problems.join('; '));
  return options;
}

function upScript(migrations: typeof MIGRATIONS, schema: string | undefined): string {
  const create = schema && migrations[0]?.version === 1 ? [createSchemaSql(schema)] : [];
  return script([...create, ...migrationSql(migrations, schema)]);
}

function script(statements: string[]): string {
  return ['BEGIN', ...statements, 'COMMIT'].map((statement) => `${statement};`).join('\n\n');
}
