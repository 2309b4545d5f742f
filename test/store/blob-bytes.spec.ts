import { randomBytes, randomUUID } from 'node:crypto';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { freshDatabase } from '../support/database.js';
import { openStore, type TestStore } from './support.js';

const CHUNK = 768 * 2 ** 10;
let store: TestStore;
beforeAll(async () => void (store = await openStore(freshDatabase())));
afterAll(() => store.close());

async function comesBack(key: string, ...lengths: number[]) {
  const pieces = lengths.map((length) => randomBytes(length));
  await store.blobBytes.put(key, Readable.from(pieces));
  return (await buffer(store.blobBytes.get(key))).equals(Buffer.concat(pieces));
}

test('blobs that are written at once come back whole, wherever their pieces end', async () => {
  const cases = [[], [1], [CHUNK], [CHUNK - 1, 0, 2], [5, 2 * CHUNK, CHUNK - 5]];
  expect(await Promise.all(cases.map((lengths) => comesBack(randomUUID(), ...lengths)))).toEqual(cases.map(() => true));
});

test("a chunk that the database refuses fails with the database's error, and the next write works", async () => {
  const key = randomUUID();
  await comesBack(key, 10);
  await expect(comesBack(key, 10)).rejects.toMatchObject({ code: '23505' });
  expect(await comesBack(randomUUID(), 10)).toBe(true);
});
