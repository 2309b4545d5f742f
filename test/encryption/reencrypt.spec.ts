import { reencryptCommand } from '../../src/cli/reencrypt-command.js';
import { AWKWARD, ending, openStore, type TestStore } from '../store/support.js';
import { freshDatabase, type TestDatabase } from '../support/database.js';
import { encryptionWith, keyNamed, reencrypt } from './keys.js';
import { dump, fullThread, keysIn, readThread, sha256 } from './support.js';

const SECRET = `secret ${AWKWARD}`;

/** One process at a time can open an embedded database. */
async function using<T>(database: TestDatabase, encryption: any, work: (store: TestStore) => Promise<T>) {
  const store = await openStore(database, encryption);
  try {
    return await work(store);
  } finally {
    await store.close();
  }
}

test('plain rows and rows under an old key end up under the new one, and back in plain text', async () => {
  const database = freshDatabase();
  const plain = await using(database, undefined, (store) => fullThread(store, SECRET));
  const old = await using(database, encryptionWith('old'), (store) => fullThread(store, SECRET));
  const read = (store: TestStore) => Promise.all([plain, old].map((thread) => readThread(store, thread)));
  const before = await using(database, encryptionWith('new', 'old'), async (store) => {
    // More than a page, and the same state under a second name.
    const many = Array.from({ length: 450 }, (_, index): [string, string] => [`notes/${index}`, 'secret']);
    await store.threads.putRecords(plain.lease, many);
    await store.runs.finish(ending(old, { state: old.state }));
    return read(store);
  });
  expect(before[1].slice(-2)).toEqual([old.state.json, [[`notes/${sha256(SECRET)}/1`, SECRET]]]);

  expect(await reencrypt(database, encryptionWith('new', 'old'))).toMatchObject({
    exitCode: 0,
    output: 'Everything is encrypted with the key "new".\nThe key "old" is no longer needed, except for backups.',
  });
  await using(database, encryptionWith('new'), async (store) => {
    expect(await read(store)).toEqual(before);
    const dumped = await dump(store.sql);
    expect(keysIn(dumped)).toEqual(['new']);
    expect([dumped.includes('secret'), dumped.includes(sha256(SECRET))]).toEqual([false, false]);
  });

  const { output, progress } = await reencrypt(database, encryptionWith('none', 'new'));
  expect(output).toContain('Nothing is encrypted now.\nThe key "new" is no longer needed');
  expect(progress).toEqual(expect.arrayContaining(['agui_states: 2 rewritten', 'agui_records: 452 rewritten']));
  expect(await using(database, undefined, read)).toEqual(before);
}, 120_000);

test('it refuses what would lock the app out, and leaves a damaged row and its key alone', async () => {
  const database = freshDatabase();
  const [damaged] = await using(database, encryptionWith('old'), async (store) => {
    const threads = [await fullThread(store, 'a'), await fullThread(store, 'b')];
    await store.sql(`UPDATE $agui_events SET events = left(events, -8) WHERE thread = $1`, [threads[0].lease.threadPk]);
    return threads;
  });
  await expect(reencrypt(database, encryptionWith('new', 'old'))).rejects.toThrow('No app has started with "new"');
  await using(database, encryptionWith('new', 'old'), async () => {});
  await expect(reencrypt(database, encryptionWith('new'))).rejects.toThrow('"old", but encryption.keys lacks it');

  const { output, exitCode } = await reencrypt(database, encryptionWith('new', 'old'));
  expect([exitCode, output]).toEqual([
    1,
    expect.stringMatching(`${damaged.key.threadId}.*damaged.*\n.*keep every key`),
  ]);
  await expect(openStore(database, encryptionWith('new'))).rejects.toThrow('"old"');

  await using(database, encryptionWith('new', 'old'), (store) => store.threads.delete(damaged.key));
  const again = await reencrypt(database, encryptionWith('new', 'old'));
  expect(again.output).toContain('"old" is no longer needed');
  expect(again.progress.filter((line) => !line.endsWith(': 0 rewritten'))).toEqual([]);
}, 120_000);

test.each([
  [[], {}, 'Set AGUI_ENCRYPTION_KEYS'],
  [[], { AGUI_ENCRYPTION_KEYS: 'a:short', AGUI_ENCRYPTION_CURRENT: 'a' }, 'encryption.keys.a must be 32 bytes'],
  [[], undefined, 'No database is named'],
  [['--embedded', 'nowhere'], undefined, 'There is no embedded database in nowhere'],
])('%j with %j is refused', async (args, environment: any, message) => {
  environment ??= { AGUI_ENCRYPTION_KEYS: `a:${keyNamed('a')}`, AGUI_ENCRYPTION_CURRENT: 'a' };
  await expect(reencryptCommand(args, environment)).rejects.toThrow(message);
});
