import { migrateCommand } from '../../src/cli/migrate-command.js';
import { MIGRATIONS } from '../../src/sessions/postgres/migrator.js';
import { complete, openStore } from '../store/support.js';
import { freshDatabase, query, type TestDatabase } from '../support/database.js';

let database: TestDatabase;
beforeEach(() => void (database = { ...freshDatabase(), migrate: false }));
const migrate = (...args: string[]) =>
  migrateCommand(['migrate', ...args, '--url', database.url!, '--schema', database.schema!]);
const boot = async () => (await openStore(database)).close();

test('migrate, status and revert', async () => {
  expect(await migrate('status')).toMatchObject({ exitCode: 1, output: expect.stringContaining('version 0') });
  const outputs = (await Promise.all([migrate(), migrate(), migrate()])).map(({ output }) => output);
  expect(outputs.filter((output) => output.startsWith('Ran '))).toHaveLength(1);
  expect(await migrate('status')).toEqual({ exitCode: 0, output: 'Schema version 2. Pending: none.' });
  await boot();
  await expect(migrate('revert')).rejects.toThrow('--yes');
  await migrate('revert', '--yes');
  expect((await migrate('status')).output).toContain('version 1');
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
  await query(database, 'INSERT INTO agui_schema VALUES (3, 2)');
  await boot();
  await query(database, 'INSERT INTO agui_schema VALUES (4, 4)');
  await expect(boot()).rejects.toThrow('needs a newer nestjs-agui');
});

test('schema 2 is not reverted while it holds a thread', async () => {
  await migrate();
  const store = await openStore(database);
  const { key } = await complete(store);
  await expect(migrate('revert', '--yes')).rejects.toThrow('cannot be reverted while threads are stored');
  expect(await store.threads.find(key)).toBeDefined();
  await store.close();
});

test('a large database has statistics on its new ids as soon as it is upgraded', async () => {
  await migrate();
  await migrate('revert', '--yes');
  await query(
    database,
    `INSERT INTO agui_threads (id, tenant, user_id, thread_id, agent, last_seq) VALUES (1, '', 'ann', 't', 'agent', 1001);
    INSERT INTO agui_runs (thread, seq, agent, status, size, opening, lease)
    SELECT 1, seq, 'agent', 'completed', 0, '{"input":[]}', gen_random_uuid() FROM generate_series(1, 1001) seq`,
  );
  await migrate();
  const statistics = "SELECT FROM pg_stats WHERE schemaname = $1 AND tablename = 'agui_runs' AND attname = 'thread'";
  expect(await query(database, statistics, [database.schema])).toHaveLength(1);
});

test('reverting schema 2 gives schema 1 exactly', async () => {
  const shape = () =>
    query(
      database,
      `SELECT concat_ws(' ', relname, attname, format_type(atttypid, atttypmod), attnotnull, attcompression, attcollation,
          pg_get_expr(adbin, adrelid)) AS line
        FROM pg_class c JOIN pg_attribute ON attrelid = c.oid AND attnum > 0 AND NOT attisdropped
          LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum WHERE relnamespace = $1::regnamespace
      UNION SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE connamespace = $1::regnamespace
      UNION SELECT indexdef FROM pg_indexes WHERE schemaname = $2
      UNION SELECT proname FROM pg_proc WHERE pronamespace = $1::regnamespace ORDER BY 1`,
      [database.schema, database.schema],
    );
  await query(database, [`CREATE SCHEMA ${database.schema}`, ...MIGRATIONS[0].upSql('')].join(';'));
  const released = await shape();
  await migrate();
  await query(database, (await migrate('revert', '--sql')).output);
  expect(await shape()).toEqual(released);
});
