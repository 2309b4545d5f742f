import pg from 'pg';
import { encryptionWith, reencrypt } from '../encryption/keys.js';
import { dump, fullThread, keysIn } from '../encryption/support.js';
import { begin, chunk, ending, openStore, runAfter, until } from '../store/support.js';
import { startApp } from '../support/app.js';
import { freshDatabase } from '../support/database.js';

const rotated = encryptionWith('new', 'old');

test('no write is lost or refused while the command runs', async () => {
  const database = freshDatabase();
  const before = await openStore(database, encryptionWith('old'));
  const threads = await Promise.all(Array.from({ length: 20 }, () => fullThread(before, 'text')));
  const names = Array.from({ length: 100 }, (_, index) => `r/${String(index).padStart(3, '0')}`);
  for (const { lease } of threads) {
    await before.threads.putRecords(
      lease,
      names.map((name) => [name, 'old']),
    );
    await before.journal.append(lease, chunk(1, 'old'));
  }
  await before.close();

  const store = await openStore(database, rotated);
  let done = false;
  const command = reencrypt(database, rotated).finally(() => (done = true));
  const written = await Promise.all(
    threads.map(async (thread) => {
      const records = new Map(names.map((name) => [name, 'old']));
      let [run, step] = [thread as Parameters<typeof runAfter>[0], 0];
      for (; !done; step++) {
        const [changed, removed] = [names[(2 * step) % 100], names[(2 * step + 1) % 100]];
        const held = await Promise.all([
          store.threads.putRecords(run.lease, [
            [changed, `${step}`],
            [removed, null],
          ]),
          store.threads.update(thread.key, { title: `${step}` }),
        ]);
        expect(held).toEqual([true, expect.objectContaining({ title: `${step}` })]);
        records.set(changed, `${step}`).delete(removed);
        expect(await store.threads.listRecords(run.lease, ['r/'])).toEqual([...records]);
        expect(await store.threads.readState(run.lease, thread.state.digest)).toBe(thread.state.json);
        expect(await store.runs.finish(ending(run, { state: thread.state }))).toBe(true);
        run = await begin(store, runAfter(run));
      }
      return { records: [...records], title: `${step - 1}` };
    }),
  );
  expect(await command).toMatchObject({ exitCode: 0 });
  for (const [index, { key, lease }] of threads.entries()) {
    const { title } = (await store.threads.find(key))!;
    expect({ records: await store.threads.listRecords(lease, ['r/']), title }).toEqual(written[index]);
  }
  expect(keysIn(await dump(store.sql))).toEqual(['new']);
  await store.close();
}, 120_000);

test('a row that changes under the command keeps the change', async () => {
  const database = freshDatabase();
  const plain = await openStore(database);
  const { key } = await fullThread(plain, 'before');
  const store = await openStore(database, rotated);
  const other = new pg.Client(database.url);
  await other.connect();
  await other.query(`BEGIN; UPDATE ${database.schema}.agui_threads SET title = 'after'`);
  const command = reencrypt(database, rotated);
  const hasTried = `SELECT FROM pg_stat_activity WHERE query LIKE '%json_to_recordset%' || $1 || '%'`;
  await until(async () => (await store.sql(hasTried, [database.schema])).length);
  await other.query('COMMIT');
  expect(await command).toMatchObject({ exitCode: 0 });
  expect((await store.threads.find(key))!.title).toBe('after');
  expect(await dump(store.sql)).not.toContain('"title":"after"');
  await Promise.all([other.end(), store.close(), plain.close()]);
});

test('a key is not retired while a replica writes with it', async () => {
  const database = freshDatabase();
  const options = { encryption: encryptionWith('old', 'new'), timing: { leaseMs: 1000 } };
  const behind = await startApp({ database, options });
  await (await openStore(database, rotated)).close();
  await expect(reencrypt(database, rotated)).rejects.toThrow('A replica still writes with the key "old"');
  await behind.close();
  expect((await reencrypt(database, rotated)).output).toContain('"old" is no longer needed');
});
