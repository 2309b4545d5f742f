import { randomUUID } from 'node:crypto';
import { AguiService } from 'nestjs-agui';
import { optionsFromEnvironment } from '../../src/config/environment.js';
import { Keyring } from '../../src/encryption/keyring.js';
import { RecoveryService } from '../../src/runs/maintenance/recovery.service.js';
import { Database } from '../../src/sessions/postgres/database.js';
import { PostgresRepository } from '../../src/sessions/postgres/postgres.repository.js';
import { SessionRepository } from '../../src/sessions/session.repository.js';
import { AguiSettings } from '../../src/config/options.js';
import { begin, chunk, firstRun, sqlOf, type TestStore } from '../store/support.js';
import { startApp, userMessage, type TestApp } from '../support/app.js';
import { freshDatabase } from '../support/database.js';
import { scriptedAgent } from '../support/scripted-agent.js';
import { encryptionWith, keyNamed } from './keys.js';
import { dump, fullThread, readsOf } from './support.js';

describe('the option', () => {
  const key = keyNamed('a');

  test.each([
    [{}, 'encryption.keys must hold at least one key'],
    [{ keys: { a: undefined }, current: 'a' }, 'encryption.keys.a must be 32 bytes'],
    [{ keys: { a: key.slice(4) }, current: 'a' }, 'encryption.keys.a must be 32 bytes'],
    [{ keys: { a: `${key.slice(0, 9)} !${key.slice(9)}` }, current: 'a' }, 'encryption.keys.a must be 32 bytes'],
    [{ keys: { [key]: 'a' }, current: 'a' }, 'each id in encryption.keys'],
    [{ keys: { a: key } }, 'encryption.current must be one of a'],
    [{ keys: { a: key }, current: key }, 'encryption.current must be one of a'],
  ])('%j stops the boot, without showing a key', async (encryption: any, message) => {
    const error = await startApp({ options: { encryption }, database: { embedded: 'unused' } }).catch((e) => e);
    expect(error.message).toContain(message);
    expect(error.message).not.toContain(key.slice(10, 20));
  });

  test('is refused with a repository that would ignore it', async () => {
    const options = { encryption: encryptionWith('a'), repository: class Own {} as any };
    await expect(startApp({ options, database: {} })).rejects.toThrow('encryption needs a repository that extends');
  });

  test('is read from variables', () => {
    const environment = { AGUI_ENCRYPTION_KEYS: `a:${key},\n b:${keyNamed('b')}\r\n`, AGUI_ENCRYPTION_CURRENT: 'a' };
    expect(optionsFromEnvironment(environment)).toEqual({ encryption: encryptionWith('a', 'b') });
    expect(() => optionsFromEnvironment({ AGUI_ENCRYPTION_KEYS: key })).toThrow(/KEYS: expected id:key pairs[^=]*$/);
  });

  test('takes a key as a file or a URL would hold it', () => {
    const forms = [key, ` ${key}\r\n`, Buffer.from(key, 'base64').toString('base64url')];
    expect(new Set(forms.map((a) => new Keyring({ keys: { a } }).keys[0].label)).size).toBe(1);
  });
});

test('a boot without the right key is refused', async () => {
  const database = freshDatabase();
  await (await startApp({ database, options: { encryption: encryptionWith('a') } })).close();
  const boot = (encryption?: object) => startApp({ database, options: { encryption } });
  await expect(boot()).rejects.toThrow('encrypted with the key "a", but encryption.keys lacks it');
  await expect(boot({ keys: { a: keyNamed('b') }, current: 'a' })).rejects.toThrow('a different key under that id');
}, 60_000);

describe('a running app', () => {
  const agent = scriptedAgent();
  let app: TestApp;
  let store: TestStore;
  /** The same database, as a replica with other keys sees it. */
  const replicaWith = (encryption?: object) => {
    const database = Object.create(app.nest.get(Database), { keyring: { value: new Keyring(encryption) } });
    return new PostgresRepository(database, app.nest.get(AguiSettings)) as TestStore;
  };
  const ownedBy = (userId: string) => ({ key: { tenant: '', userId, threadId: randomUUID() } });

  beforeAll(async () => {
    const options = { encryption: encryptionWith('a'), state: { enabled: true }, timing: { leaseMs: 600_000 } };
    app = await startApp({ providers: [agent.provider], options });
    store = Object.assign(app.nest.get(SessionRepository) as TestStore, { sql: sqlOf(app.nest.get(Database)) });
  });
  afterAll(() => app.close());

  test.each([
    ['no key', undefined],
    ['another key', encryptionWith('b')],
    ['a wrong key', { keys: { a: keyNamed('b') }, current: 'a' }],
  ])('a replica with %s reads nothing as empty, and overwrites nothing', async (_, encryption) => {
    const thread = await fullThread(store, 'secret');
    const replica = replicaWith(encryption);
    const before = await dump(store.sql);
    const writes = [
      () => replica.threads.update(thread.key, { title: 'other' }),
      () => replica.runs.reviseInput(thread.lease, thread.input, { from: 'secret', to: 'other' }),
    ];
    for (const attempt of [...Object.values(readsOf(replica, thread)), ...writes]) {
      await expect(attempt()).rejects.toMatchObject({ code: 'key_missing', message: expect.stringContaining('"a"') });
    }
    expect(await dump(store.sql)).toBe(before);
  });

  test('a thread under a missing key gives a clear error, and can be deleted', async () => {
    const { key } = await fullThread(replicaWith(encryptionWith('b')), 'secret', ownedBy('erin'));
    const refused = { statusCode: 500, code: 'key_missing', message: expect.stringContaining('the key "b"') };
    const path = `/threads/${key.threadId}`;
    expect(await app.json(path, { user: 'erin' })).toMatchObject(refused);
    expect(await app.json('/threads', { user: 'erin' })).toMatchObject(refused);
    const turn = await app.post('agent', { threadId: key.threadId, messages: [userMessage('hi')] }, { user: 'erin' });
    expect(await turn.json()).toMatchObject(refused);
    await store.sql(`UPDATE $agui_runs SET status = 'failed', lease_expires_at = NULL WHERE status = 'running'`);
    expect((await app.fetch(path, { user: 'erin', method: 'DELETE' })).status).toBe(204);
  });

  test('recovery leaves a run to a replica that has its key, and goes on with the others', async () => {
    const [withB, withBoth] = [replicaWith(encryptionWith('b')), replicaWith(encryptionWith('b', 'c'))];
    const withC = replicaWith(encryptionWith('c'));
    const [readable, byJournal, byInput] = [await begin(withB), await begin(withB), await begin(withC)];
    const events = [{ type: 'RUN_STARTED' }, { type: 'TEXT_MESSAGE_START', messageId: 'm', role: 'assistant' }];
    const journal = { lastEvent: 2, events: events.map((event) => JSON.stringify(event)) };
    await Promise.all([withB.journal.append(readable.lease, journal), withC.journal.append(byJournal.lease, journal)]);
    await withC.journal.append(byInput.lease, journal);
    const runs = [readable, byJournal, byInput];

    // The app's own recovery lacks both keys, but may be first to claim the runs.
    const recoverOn = async (replica: TestStore) => {
      for (let claimed: any[] = []; !claimed.length;) {
        const expire = `UPDATE $agui_runs SET lease_expires_at = now() WHERE status = 'running' AND thread = ANY($1)`;
        await store.sql(expire, [runs.map(({ lease }) => lease.threadPk)]);
        claimed = await replica.runs.claimAbandoned();
        await Promise.allSettled(
          claimed.map((run) => new RecoveryService(replica, app.nest.get(AguiSettings)).recover(run)),
        );
      }
      const loaded = await Promise.all(runs.map(({ key }) => withBoth.runs.load(key)));
      return loaded.map((thread) => thread!.runs[0].output?.messages.length);
    };
    expect(await recoverOn(withB)).toEqual([1, undefined, undefined]);
    expect(await recoverOn(withBoth)).toEqual([1, 1, 1]);
  });

  test('an unreadable journal fails only its own reader in a shared read', async () => {
    const other = replicaWith(encryptionWith('b'));
    const [good, bad] = [await begin(store), await begin(other)];
    await Promise.all([
      store.journal.append(good.lease, chunk(1, 'a')),
      other.journal.append(bad.lease, chunk(1, 'b')),
    ]);
    const reads = await Promise.allSettled([good, bad].map(({ lease }) => store.journal.read(lease, 0)));
    expect(reads).toMatchObject([{ value: { chunks: [chunk(1, 'a')] } }, { reason: { code: 'key_missing' } }]);
  });

  test('a thread that is pointed at another owner opens on no route', async () => {
    const threadId = randomUUID();
    agent.script = (run) => (run.state.update({ note: 'secret' }), 'secret');
    await app.run('agent', { threadId, runId: 'r', messages: [userMessage('secret', 'm')] });
    // Without its title, which would be the first thing to fail.
    await store.sql(`UPDATE $agui_threads SET user_id = 'mallory', title = NULL WHERE thread_id = $1`, [threadId]);
    const user = 'mallory';
    const paths = ['', '/runs', '/events', '/runs/r/events', '/attachments/m/0'];
    const responses = await Promise.all([
      ...paths.map((path) => app.fetch(`/threads/${threadId}${path}`, { user })),
      app.post('agent', { threadId, messages: [userMessage('Repeat that.')] }, { user }),
    ]);
    for (const response of responses) expect(await response.json()).toMatchObject({ code: 'data_unreadable' });
    const exported = app.nest.get(AguiService).export({ userId: user })[Symbol.asyncIterator]();
    await expect(exported.next()).rejects.toMatchObject({ code: 'data_unreadable' });
  });

  test.each([
    ['another user', { userId: 'mallory' }],
    ['another tenant', { tenant: 'other' }],
  ])('no kind of payload opens for %s', async (_, change) => {
    const thread = await fullThread(store, 'secret');
    const key = { ...thread.key, ...change };
    const repoint = 'UPDATE $agui_threads SET tenant = $2, user_id = $3 WHERE id = $1';
    await store.sql(repoint, [thread.lease.threadPk, key.tenant, key.userId]);
    const first = { ...thread.first, lease: (await store.runs.find(key, 'run-1')) as any };
    const { state, records, ...others } = readsOf(store, { ...thread, key, first });
    for (const read of Object.values(others)) await expect(read()).rejects.toMatchObject({ code: 'data_unreadable' });
    // Their names are bound to the owner too, so these are not even found.
    expect([await state(), await records()]).toEqual([undefined, []]);
  });

  test('a value does not open in another thread or column, and costs its owner only that title', async () => {
    const source = await fullThread(store, 'secret', ownedBy('dora'));
    const [sibling, own] = [await begin(store, firstRun(ownedBy('dora'))), source];
    const copy = (column: string, table: string, id: string, { lease }) =>
      store.sql(
        `UPDATE $agui_threads SET title = (SELECT max(${column}) FROM $agui_${table} WHERE ${id} = $1) WHERE id = $2`,
        [source.lease.threadPk, lease.threadPk],
      );
    await copy('title', 'threads', 'id', sibling);
    await copy('native', 'runs', 'thread', own);
    await begin(store, firstRun({ ...ownedBy('dora'), title: 'Intact' }));
    for (const { key } of [sibling, own]) {
      await expect(store.threads.find(key)).rejects.toMatchObject({ code: 'data_unreadable' });
    }
    const { threads } = await app.json('/threads', { user: 'dora' });
    expect(threads.map(({ title }) => title).sort()).toEqual(['', '', 'Intact']);
  });

  test('equal content looks different in every row', async () => {
    const threads = [await fullThread(store, 'same'), await fullThread(store, 'same')];
    const rows = await store.sql(
      `SELECT key, value FROM $agui_states WHERE thread = ANY($1) UNION ALL SELECT key, value FROM $agui_records WHERE thread = ANY($1)`,
      [threads.map(({ lease }) => lease.threadPk)],
    );
    expect(new Set(rows.flatMap(Object.values)).size).toBe(8);
  });
});
