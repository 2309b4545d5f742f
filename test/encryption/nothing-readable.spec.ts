import { createHash } from 'node:crypto';
import { AguiSettings } from '../../src/config/options.js';
import { Database } from '../../src/sessions/postgres/database.js';
import { sqlOf } from '../store/support.js';
import { freshDatabase, type TestDatabase } from '../support/database.js';
import { executions, startUpgradeApp, type UpgradeApp } from '../upgrade/app.js';
import { waiting } from '../upgrade/conversations.js';
import { readAll } from '../upgrade/read-all.js';
import { releasedDatabase } from '../upgrade/released-database.js';
import { remindProvider } from '../upgrade/remind-provider.js';
import { alice, openTab } from '../upgrade/tab.js';
import { encryptionWith, reencrypt } from './keys.js';
import bucket, { type MemoryBlobStore } from './memory-blob-store.js';
import { dump, keysIn } from './support.js';

// Both tests need the app with every framework, which is slow to load, so they share a file.

async function withApp<T>(database: TestDatabase, options: object, work: (app: UpgradeApp) => Promise<T>) {
  const app = await startUpgradeApp(database, options);
  try {
    return await work(app);
  } finally {
    await app.close();
  }
}

/** The tables, and the bytes of the app's own blob store if it has one. */
async function dumpOf(app: UpgradeApp) {
  const objects = app.nest.get(AguiSettings).attachments.store as MemoryBlobStore | undefined;
  return (await dump(sqlOf(app.nest.get(Database)))) + (objects?.dump() ?? '');
}

const FEATURES = [
  'message',
  'approval',
  'edit',
  'reason',
  'answer',
  'state',
  'patched-state',
  'title',
  'metadata',
  'attachment',
  'upload',
  'result',
  'checkpoint',
  'native',
  'failure',
] as const;
const marker = (feature: (typeof FEATURES)[number]) => `swordfish-${feature}-swordfish`;

/** The text as it is, in base64 at each of its three offsets, and all of those in hex. */
function spellings(text: string) {
  const base64 = ['', ' ', '  '].map((shift) => btoa(shift + text).slice(4, -4));
  return [text, ...base64].flatMap((form) => [form, Buffer.from(form).toString('hex')]);
}

function digests(text: string) {
  return ['sha256', 'sha1', 'md5'].flatMap((algorithm) =>
    (['hex', 'base64', 'base64url'] as const).map((form) =>
      createHash(algorithm).update(text).digest(form).slice(0, 16),
    ),
  );
}

async function useEveryFeature(app: UpgradeApp) {
  const tab = (threadId: string, agent = 'bare') => openTab(app, { threadId, agent });
  const decide = async (threadId: string, agent: string, said: string, answer: object) => {
    const decided = tab(threadId, agent);
    expect(await decided.answer(await decided.say(said), answer)).toMatchObject({ ended: 'success' });
  };
  await tab('1').say(marker('message'));
  await decide('2', 'bare', `Use refund on ${marker('approval')}.`, {
    approved: true,
    editedArgs: { key: marker('edit') },
  });
  await decide('3', 'bare', 'Use refund on it.', { approved: false, reason: marker('reason') });
  await decide('4', 'bare', 'Use book on it.', { day: marker('answer') });
  await tab('5').say(`Note ${marker('state')}`);
  const body = {
    title: marker('title'),
    metadata: { note: marker('metadata') },
    state: { note: marker('patched-state') },
  };
  expect((await app.fetch('/threads/5', { user: alice, method: 'PATCH', body })).status).toBe(200);
  const source = { type: 'data', mimeType: 'image/png', value: btoa(marker('attachment').repeat(3000)) };
  await tab('6', 'langgraph').say([
    { type: 'text', text: 'See this.' },
    { type: 'image', source },
  ]);
  const file = { user: alice, method: 'PUT', body: marker('upload'), headers: { 'content-type': 'text/plain' } };
  expect(await app.json('/uploads', file)).toMatchObject({ size: file.body.length });
  const large = tab('7');
  const [{ id }] = (await large.say('Use highlight on it.'), large.client.messages.at(-1) as any).toolCalls;
  large.client.addMessage({
    id: 'large',
    role: 'tool',
    toolCallId: id,
    content: `${marker('result')} `.repeat(12_000),
  });
  expect(await large.run()).toMatchObject({ ended: 'success' });
  await decide('8', 'langgraph', `Use wire on ${marker('checkpoint')}.`, { approved: true });
  await tab('9', 'openai').say(`Use lookup on ${marker('native')}.`);
  const failing = openTab(app, { threadId: '10', agent: 'bare', state: { note: marker('failure') } });
  expect(await failing.say('Fail.')).toMatchObject({ ended: 'agent_error' });
  return dumpOf(app);
}

test('after every feature has been used, only the store without encryption gives anything away', async () => {
  const database = freshDatabase();
  const plain = await withApp(database, {}, useEveryFeature);
  const encryption = encryptionWith('a');
  const encrypted = await withApp(freshDatabase(), { encryption, attachments: { store: bucket } }, useEveryFeature);
  expect(bucket.objects.size).toBeGreaterThanOrEqual(3);
  await withApp(database, { encryption }, async () => {});
  expect(await reencrypt(database, encryption)).toMatchObject({ exitCode: 0 });
  const reencrypted = await withApp(database, { encryption }, dumpOf);

  const states = (['state', 'patched-state', 'failure'] as const).map((name) => JSON.stringify({ note: marker(name) }));
  const found = (stored: string) => ({
    texts: FEATURES.filter((feature) => spellings(marker(feature)).some((form) => stored.includes(form))),
    digests: [...states, ...FEATURES.map(marker)].filter((text) => digests(text).some((form) => stored.includes(form))),
  });
  expect(found(plain)).toEqual({ texts: FEATURES, digests: expect.arrayContaining(states) });
  for (const table of ['threads', 'runs', 'interrupts', 'events', 'states', 'records']) {
    expect(plain).toMatch(new RegExp(`agui_${table} .*swordfish`));
  }
  const blobDigests = [...plain.matchAll(/agui_blobs .*"digest":"(.*?)"/g)].map(([, digest]) => digest);
  expect(blobDigests.length).toBeGreaterThanOrEqual(3);
  expect(blobDigests.filter((digest) => (encrypted + reencrypted).includes(digest))).toEqual([]);
  for (const stored of [encrypted, reencrypted]) expect(found(stored)).toEqual({ texts: [], digests: [] });
}, 240_000);

test('what release 0.1.0 stored reads the same after it is re-encrypted, and goes on', async () => {
  const database = await releasedDatabase();
  const encryption = encryptionWith('a');
  const before = await withApp(database, { encryption }, readAll);
  expect(await reencrypt(database, encryption)).toMatchObject({ exitCode: 0 });
  await withApp(database, { encryption }, async (app) => {
    const stored = await dumpOf(app);
    expect([keysIn(stored), stored.includes('Heard'), stored.includes('Use ')]).toEqual([['a'], false, false]);
    expect(await readAll(app)).toEqual(before);
    await remindProvider(app);
    for (const { threadId, answer, executes } of waiting.filter(({ agent }) => /^(bare|langgraph)/.test(agent))) {
      executions.length = 0;
      const thread = before[`thread ${alice} ${threadId}`];
      expect(await openTab(app, thread).answer(thread, answer)).toMatchObject({ ended: 'success' });
      expect(executions).toEqual([executes]);
    }
  });
}, 240_000);
