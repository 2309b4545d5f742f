import { parseArgs } from 'node:util';
import { schemaPrefix } from '../../migrations/sql-migration.js';
import { postgresDataSource } from '../sessions/postgres/database.js';
import { jobTablesSql } from '../sessions/postgres/job-tables.js';
import { createSchemaSql, MIGRATIONS, migrationSql, Migrator } from '../sessions/postgres/migrator.js';
import {
  COMMON_FLAGS,
  COMMON_USAGE,
  databaseOptions,
  FLAG,
  ok,
  readEnvironment,
  type CommandResult,
} from './command.js';

const JOB_TABLES = 'the tables of pg-boss';

const USAGE = `Usage: nestjs-agui migrate [status | revert] [options]

  (none)           Run the pending migrations; if pg-boss is installed, create its tables too
  status           Show the schema version; exits with 1 if migrations are pending
  revert           Undo the newest migration; needs --yes, since it can drop data

${COMMON_USAGE}
  --sql            Print the SQL instead of running it; without a URL, for an empty database

To change encryption keys, see: nestjs-agui reencrypt --help`;

export async function migrateCommand(args: string[]): Promise<CommandResult> {
  const options = { ...COMMON_FLAGS, sql: FLAG, yes: FLAG };
  const { values, positionals } = parseArgs({ args, options, allowPositionals: true });
  const [command, action = 'up', ...extra] = positionals;
  if (values.help) return ok(USAGE);
  if (command !== 'migrate' || !['up', 'status', 'revert'].includes(action) || extra.length) throw new Error(USAGE);

  const database = databaseOptions(values, readEnvironment());
  const { schema } = database;
  if (!database.url) {
    if (values.sql && action === 'up') return ok(upScript(MIGRATIONS, schema, await jobTablesSql(undefined, schema)));
    throw new Error('No database is named. Pass --url, or set DATABASE_URL.');
  }
  const dataSource = await postgresDataSource(database).initialize();
  try {
    const migrator = new Migrator(dataSource, schema);
    const { version, pending } = await migrator.status();
    if (action === 'status') {
      const names = [
        ...pending.map(({ name }) => name),
        ...((await migrator.pendingJobSql()).length ? [JOB_TABLES] : []),
      ];
      return {
        output: `Schema version ${version}. Pending: ${names.join(', ') || 'none'}.`,
        exitCode: names.length ? 1 : 0,
      };
    }
    if (action === 'up') {
      if (values.sql) return ok(upScript(pending, schema, await migrator.pendingJobSql()));
      const done = (await migrator.migrate()).map(({ name }) => `Ran ${name}.`);
      if (await migrator.migrateJobs()) done.push(`Created ${JOB_TABLES}.`);
      return ok(done.join('\n') || 'The schema is up to date.');
    }
    if (values.sql) return ok(script(MIGRATIONS[version - 1]?.downSql(schemaPrefix(schema)) ?? []));
    if (!values.yes) throw new Error('Reverting can drop stored threads. Check it with --sql, then repeat with --yes.');
    const reverted = await migrator.revert();
    return ok(reverted ? `Reverted ${reverted.name}.` : 'There is nothing to revert.');
  } finally {
    await dataSource.destroy();
  }
}

function upScript(migrations: typeof MIGRATIONS, schema: string | undefined, jobTables: string[]): string {
  const create = schema && migrations[0]?.version === 1 ? [createSchemaSql(schema)] : [];
  return script([...create, ...migrationSql(migrations, schema), ...jobTables]);
}

function script(statements: string[]): string {
  return ['BEGIN', ...statements, 'COMMIT'].map((statement) => `${statement};`).join('\n\n');
}
