import { randomBytes, randomUUID } from 'node:crypto';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { jest } from '@jest/globals';
import { BlobsService } from '../../src/blobs/blobs.service.js';
import { CHUNK_BYTES, decryptStream, encryptStream } from '../../src/encryption/encrypted-stream.js';
import { Database } from '../../src/sessions/postgres/database.js';
import { sqlOf } from '../store/support.js';
import { startApp, userMessage, type TestApp } from '../support/app.js';
import { freshDatabase, type TestDatabase } from '../support/database.js';
import { scriptedAgent } from '../support/scripted-agent.js';
import { encryptionWith, reencrypt } from './keys.js';
import bucket from './memory-blob-store.js';
import { dump, keysIn } from './support.js';

describe('an encrypted stream', () => {
  const key = randomBytes(32);
  const STORED = CHUNK_BYTES + 16;
  const inSlices = (bytes: Buffer, size = 9999) =>
    Readable.from(
      Array.from({ length: bytes.length / size + 1 }, (_, at) => bytes.subarray(at * size, (at + 1) * size)),
    );
  const encrypted = (bytes: Buffer, withKey = key) => buffer(encryptStream(withKey, inSlices(bytes)));
  const decrypted = (...parts: Buffer[]) => buffer(decryptStream(key, inSlices(Buffer.concat(parts)), 'stream'));

  test.each([0, 1, CHUNK_BYTES - 1, CHUNK_BYTES, CHUNK_BYTES + 1, 3 * CHUNK_BYTES])(
    'of %d bytes opens',
    async (size) => {
      const bytes = randomBytes(size);
      expect((await decrypted(await encrypted(bytes))).equals(bytes)).toBe(true);
    },
  );

  test.each([0, 100])('whose last chunk has %d bytes opens only whole and in order', async (rest) => {
    const bytes = Buffer.alloc(2 * CHUNK_BYTES + rest);
    const [whole, foreign] = [await encrypted(bytes), await encrypted(bytes, randomBytes(32))];
    const [first, second, last] = [0, 1, 2].map((at) => whole.subarray(at * STORED, (at + 1) * STORED));
    const damages = {
      empty: [],
      'cut between chunks': [first, second],
      'cut inside a chunk': [first, second.subarray(0, 500)],
      'cut inside the last tag': [whole.subarray(0, -1)],
      'a chunk dropped': [first, last],
      reordered: [second, first, last],
      repeated: [first, first, last],
      extended: [whole, last],
      "another stream's chunk": [foreign.subarray(0, STORED), second, last],
      'a changed byte': [Buffer.from([first[0] ^ 1]), whole.subarray(1)],
    };
    for (const [name, parts] of Object.entries(damages)) {
      const outcome = await decrypted(...parts).then(
        () => 'opened',
        ({ code }) => code,
      );
      expect([name, outcome]).toEqual([name, 'data_unreadable']);
    }
  });
});

const agent = scriptedAgent();
const SECRET = 'swordfish '.repeat(20_000);
const SECRET_HEX = Buffer.from('swordfish').toString('hex');

async function withApp<T>(database: TestDatabase, options: object, work: (app: TestApp) => Promise<T>) {
  // A short lease, since the command waits for a stopped replica's claim on its key to end.
  const app = await startApp({
    database,
    providers: [agent.provider],
    options: { timing: { leaseMs: 1000 }, ...options },
  });
  try {
    return await work(app);
  } finally {
    await app.close();
  }
}

async function attach(app: TestApp, text: string, user = 'alice') {
  const threadId = randomUUID();
  const source = { type: 'data', mimeType: 'application/pdf', value: btoa(text) };
  await app.run('agent', { threadId, messages: [userMessage([{ type: 'document', source }], 'm')] }, { user });
  return `/threads/${threadId}/attachments/m/0`;
}

const sql = (app: TestApp) => sqlOf(app.nest.get(Database));
const holds = async (app: TestApp, path: string, text: string) => (await (await app.fetch(path)).text()) === text;

beforeEach(() => bucket.objects.clear());

test.each(['the database', 'a store of the app'])(
  'blobs in %s are encrypted, rotated and decrypted, with no bytes left over',
  async (where) => {
    const database = freshDatabase();
    const attachments = where === 'the database' ? {} : { store: bucket };
    const flags = attachments.store ? ['--blob-store', 'test/encryption/memory-blob-store.ts'] : [];
    const using = <T>(encryption: object | undefined, work: (app: TestApp) => Promise<T>) =>
      withApp(database, { attachments, encryption }, work);
    const paths = [await using(undefined, (app) => attach(app, `0${SECRET}`))];
    paths.push(await using(encryptionWith('old'), (app) => attach(app, `1${SECRET}`)));
    const look = async (app: TestApp) => {
      // Sent again, each file finds its blob.
      for (const index of paths.keys()) await attach(app, index + SECRET);
      const stored = (await dump(sql(app))) + bucket.dump();
      const inDatabase = await sql(app)('SELECT DISTINCT blob FROM $agui_blob_chunks');
      return {
        whole: await Promise.all(paths.map((path, index) => holds(app, path, index + SECRET))),
        copies: inDatabase.length + bucket.objects.size,
        keys: keysIn(stored),
        readable: stored.includes('swordfish') || stored.includes(SECRET_HEX),
      };
    };
    const intact = { whole: [true, true], copies: 2 };

    if (attachments.store) {
      const { exitCode, output } = await reencrypt(database, encryptionWith('old'));
      expect([exitCode, output]).toEqual([1, expect.stringContaining('--blob-store')]);
    }
    expect(await reencrypt(database, encryptionWith('old'), ...flags)).toMatchObject({ exitCode: 0 });
    await using(encryptionWith('new', 'old'), async () => {});
    expect(await reencrypt(database, encryptionWith('new', 'old'))).toMatchObject({ exitCode: 0 });
    expect(await using(encryptionWith('new'), look)).toEqual({ ...intact, keys: ['new'], readable: false });

    expect(await reencrypt(database, encryptionWith('none', 'new'), ...flags)).toMatchObject({ exitCode: 0 });
    await using(undefined, async (app) => {
      expect(await look(app)).toEqual({ ...intact, keys: [], readable: true });
      await app.nest.get(BlobsService).erase({ tenant: '' });
      expect([await sql(app)('SELECT FROM $agui_blob_chunks'), bucket.objects.size]).toEqual([[], 0]);
    });
  },
  120_000,
);

test('a blob opens only for its owner, and only undamaged', async () => {
  await withApp(freshDatabase(), { encryption: encryptionWith('a'), attachments: { store: bucket } }, async (app) => {
    const [path, mallorys] = [await attach(app, SECRET), await attach(app, SECRET, 'mallory')];
    const [own, other] = await sql(app)('SELECT id, digest, envelope FROM $agui_blobs ORDER BY user_id');
    expect(own.digest).not.toBe(other.digest);

    const takeOver = [
      [`UPDATE $agui_blobs SET bytes_key = $1, envelope = $2 WHERE id = $3`, [own.id, own.envelope, other.id]],
      [
        `WITH moved AS (UPDATE $agui_blobs SET user_id = 'mallory' WHERE id = $1)
        UPDATE $agui_blob_references SET blob = $1 WHERE blob = $2`,
        [own.id, other.id],
      ],
    ] as const;
    for (const [statement, values] of takeOver) {
      await sql(app)(statement, [...values]);
      expect(await app.json(mallorys, { user: 'mallory' })).toMatchObject({ code: 'data_unreadable' });
    }

    await sql(app)(`UPDATE $agui_blobs SET user_id = 'alice' WHERE id = $1`, [own.id]);
    expect(await holds(app, path, SECRET)).toBe(true);
    bucket.objects.get(own.id)![2 * CHUNK_BYTES] ^= 1;
    await expect(holds(app, path, SECRET)).rejects.toThrow();
  });
});

test('a copy that fails leaves the blob as it was, and a sweep takes what was written', async () => {
  const database = freshDatabase();
  const options = { encryption: encryptionWith('a'), attachments: { store: bucket } };
  const path = await withApp(database, { ...options, encryption: encryptionWith('none', 'a') }, (app) =>
    attach(app, SECRET),
  );
  await withApp(database, options, async () => {});
  const put = jest.spyOn(bucket, 'put').mockImplementationOnce(async (key) => {
    bucket.objects.set(key, Buffer.from('half'));
    throw new Error('The bucket is full.');
  });
  const { output, exitCode } = await reencrypt(
    database,
    options.encryption,
    '--blob-store',
    'test/encryption/memory-blob-store.ts',
  );
  put.mockRestore();
  expect([exitCode, output]).toEqual([1, expect.stringContaining('The bucket is full.')]);
  await withApp(database, options, async (app) => {
    await sql(app)(`UPDATE $agui_blob_references SET check_at = check_at - interval '2 hours'`);
    while (await app.nest.get(BlobsService).sweep());
    expect([bucket.objects.size, await holds(app, path, SECRET)]).toEqual([1, true]);
  });
}, 60_000);
