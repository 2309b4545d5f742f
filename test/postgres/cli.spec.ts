import { aguiEntities, aguiMigrations } from 'nestjs-agui';
import pg from 'pg';
import { DataSource } from 'typeorm';
import { migrateCommand } from '../../src/cli/migrate-command.js';
import { startApp } from '../support/app.js';
import { freshDatabase, query, type TestDatabase } from '../support/database.js';

let database: TestDatabase;
beforeEach(() => void (database = { ...freshDatabase(), migrate: false }));
const migrate = (...args: string[]) =>
  migrateCommand(['migrate', ...args, '--url', database.url!, '--schema', database.schema!]);
const boot = async () => (await startApp({ database })).close();

test('migrate, status and revert', async () => {
  expect(await migrate('status')).toMatchObject({ exitCode: 1, output: expect.stringContaining('version 0') });
  const outputs = (await Promise.all([migrate(), migrate(), migrate()])).map(({ output }) => output);
  expect(outputs.filter((output) => output.startsWith('Ran '))).toHaveLength(1);
  expect(await migrate('status')).toEqual({ exitCode: 0, output: 'Schema version 1. Pending: none.' });
  await boot();
  await expect(migrate('revert')).rejects.toThrow('--yes');
  await migrate('revert', '--yes');
  expect(await query(database, 'SELECT FROM pg_tables WHERE schemaname = $1', [database.schema])).toEqual([]);
});

test('--sql changes nothing, and its script gives a schema that boots', async () => {
  const { output } = await migrate('--sql');
  await expect(boot()).rejects.toThrow(`npx nestjs-agui migrate --schema ${database.schema}`);
  await query(database, output);
  await boot();
});

test('a newer schema boots if it says that this release can read it', async () => {
  await migrate();
  await query(database, 'INSERT INTO agui_schema VALUES (2, 1)');
  await boot();
  await query(database, 'INSERT INTO agui_schema VALUES (3, 3)');
  await expect(boot()).rejects.toThrow('needs a newer nestjs-agui');
});

test("after an app's own pipeline, neither TypeORM nor the command finds anything to do", async () => {
  const { url, schema } = database;
  await query(database, `CREATE SCHEMA ${schema}`);
  const dataSource = await new DataSource({
    type: 'postgres',
    driver: pg,
    url,
    schema,
    entities: aguiEntities,
    migrations: aguiMigrations,
  }).initialize();
  try {
    await dataSource.runMigrations();
    // What migration:generate writes.
    expect((await dataSource.driver.createSchemaBuilder().log()).upQueries.map((entry) => entry.query)).toEqual([]);
    expect((await migrate()).output).toBe('The schema is up to date.');
  } finally {
    await dataSource.destroy();
  }
});
