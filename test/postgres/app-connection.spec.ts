import pg from 'pg';
import { DataSource, DefaultNamingStrategy, EntitySchema } from 'typeorm';
import { aguiMigrations } from '../../migrations/index.js';
import { aguiEntities } from '../../src/sessions/postgres/entities.js';
import { MIGRATIONS, Migrator } from '../../src/sessions/postgres/migrator.js';
import { approval, used, complete, firstRun, openStore } from '../store/support.js';
import { freshDatabase, query, type TestDatabase } from '../support/database.js';

let database: TestDatabase;
let dataSource: DataSource;
beforeEach(() => query((database = freshDatabase()), `CREATE SCHEMA ${database.schema}`));
afterEach(() => dataSource.destroy());

function connect(options = {}) {
  const { url, schema } = database;
  const ours = { entities: aguiEntities, migrations: aguiMigrations };
  return (dataSource = new DataSource({ type: 'postgres', driver: pg, url, schema, ...ours, ...options })).initialize();
}

async function expectWorkingStore(options: TestDatabase = {}) {
  const store = await openStore({ dataSource, ...options });
  const end = { raised: [approval('i')], usage: [used(7)] };
  const { key, lease } = await complete(store, firstRun(), end);
  const time = expect.stringMatching(/^\d{4}-.*Z$/);
  expect(await store.threads.find(key)).toMatchObject({ archived: false, updatedAt: time, head: { seq: 1 } });
  expect(await store.runs.list(lease)).toMatchObject([{ attempts: 1, startedAt: time }]);
  expect(await store.runs.load(key)).toMatchObject({ partial: false, interrupts: [approval('i')] });
  expect(await store.usage.query({ tenant: key.tenant })).toMatchObject([{ runs: 1, totalTokens: 7 }]);
  expect(await store.threads.delete(key)).toBe(true);
  await store.ping();
  await store.close();
}

test('the entities describe exactly what the migrations make', async () => {
  await connect({
    entities: aguiEntities.map(({ options }) => new EntitySchema(Object.assign({}, options, { synchronize: true }))),
  });
  await dataSource.runMigrations();
  expect((await dataSource.driver.createSchemaBuilder().log()).upQueries.map((entry) => entry.query)).toEqual([]);
});

test.each(['all', 'none'] as const)(
  "after an app's pipeline (transaction: %s), the module has nothing to do",
  async (transaction) => {
    await (await connect()).runMigrations({ transaction });
    expect(await new Migrator(dataSource, database.schema).migrate()).toEqual([]);
    await expectWorkingStore();
  },
);

test("after the module's migrations, an app's pipeline passes, and can revert them", async () => {
  const migrator = new Migrator(await connect(), database.schema);
  await migrator.migrate();
  await dataSource.runMigrations();
  await expectWorkingStore();
  await dataSource.undoLastMigration();
  expect((await migrator.status()).version).toBe(1);
});

test('with synchronize, the tables appear', async () => {
  await connect({ synchronize: true });
  await expectWorkingStore();
  await dataSource.synchronize();
  await dataSource.runMigrations();
  await expectWorkingStore();
});

test('with synchronize, the threads of schema 1 are upgraded and not dropped', async () => {
  await query(
    database,
    `${MIGRATIONS[0].upSql('').join(';')};
    INSERT INTO agui_threads (tenant, user_id, thread_id, agent, last_seq) VALUES ('', 'ann', 'old', 'agent', 1);
    INSERT INTO agui_runs (thread, seq, agent, status, size, opening, lease)
    VALUES (1, 1, 'agent', 'completed', 0, '{"input":[],"request":"kept"}', gen_random_uuid())`,
  );
  const store = await openStore({ dataSource: await connect({ synchronize: true }) });
  const loaded = await store.runs.load({ tenant: '', userId: 'ann', threadId: 'old' });
  await store.close();
  expect(loaded!.runs).toMatchObject([{ input: { requestDigest: 'kept' } }]);
});

test("the app's entities, schema and naming strategy do not matter", async () => {
  const namingStrategy = Object.assign(new DefaultNamingStrategy(), {
    columnName: () => 'wrong',
    tableName: () => 'wrong',
  });
  await connect({ entities: [], schema: 'elsewhere', entityPrefix: 'app_', namingStrategy });
  await expectWorkingStore({ schema: database.schema, migrate: true });
});

test('global type parsers change nothing', async () => {
  const { TIMESTAMPTZ, INT4, INT8, FLOAT8, JSON, BOOL, UUID } = pg.types.builtins;
  const originals = [TIMESTAMPTZ, INT4, INT8, FLOAT8, JSON, BOOL, UUID].map((oid) => [
    oid,
    pg.types.getTypeParser(oid),
  ]);
  for (const [oid] of originals) pg.types.setTypeParser(oid, (text) => ({ text }));
  try {
    await connect();
    await expectWorkingStore({ migrate: true });
  } finally {
    for (const [oid, parser] of originals) pg.types.setTypeParser(oid, parser);
  }
});
