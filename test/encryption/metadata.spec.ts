import { complete, firstRun, newKey, openStore, type TestStore } from '../store/support.js';
import { freshDatabase } from '../support/database.js';
import { encryptionWith, reencrypt } from './keys.js';
import { dump } from './support.js';

test('metadata is found under every key, and once encrypted shows no text and confirms no guess', async () => {
  const database = freshDatabase();
  const owner = { tenant: 'acme', userId: 'ann' };
  const metadata = { swordfishKey: 'swordfish-value' };
  const withKeys = async <T>(ids: string[], work: (store: TestStore) => Promise<T>) => {
    const store = await openStore(database, ids.length ? encryptionWith(ids[0], ...ids.slice(1)) : undefined);
    return work(store).finally(store.close);
  };
  const add = (store: TestStore, whose = owner) => complete(store, firstRun({ key: newKey(whose), metadata }));
  const look = async (store: TestStore) => ({
    found: (await store.threads.list(owner, { archived: [false], limit: 9, metadata })).map((each) => each.metadata),
    digests: (await store.sql('SELECT DISTINCT unnest(metadata_digests) AS d FROM $agui_threads')).map(({ d }) => d),
    readable: (await dump(store.sql)).includes('swordfish'),
  });
  const addAndLook = (store: TestStore) => add(store).then(() => look(store));

  // Anyone can compute the plain digest of a guess.
  const plain = await withKeys([], addAndLook);
  expect(plain).toEqual({ found: [metadata], digests: [expect.any(String)], readable: true });
  await withKeys(['a'], add);
  const mixed = await withKeys(['b', 'a'], addAndLook);
  expect([mixed.found, mixed.digests.length]).toEqual([[metadata, metadata, metadata], 3]);

  expect(await reencrypt(database, encryptionWith('b', 'a'))).toMatchObject({ exitCode: 0 });
  await withKeys(['b'], async (store) => {
    const rotated = await look(store);
    expect(rotated).toEqual({ found: mixed.found, digests: [expect.any(String)], readable: false });
    expect(rotated.digests).not.toEqual(plain.digests);
    // Nor can another user confirm a guess by storing it.
    await add(store, { ...owner, userId: 'bob' });
    expect((await look(store)).digests).toHaveLength(2);
  });

  expect(await reencrypt(database, encryptionWith('none', 'b'))).toMatchObject({ exitCode: 0 });
  expect((await withKeys([], look)).found).toEqual(mixed.found);
}, 120_000);
