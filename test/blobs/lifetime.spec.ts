import { randomBytes, randomUUID } from 'node:crypto';
import { AguiService } from 'nestjs-agui';
import { BlobBytes } from '../../src/blobs/blob-bytes.js';
import { userMessage } from '../support/app.js';
import { gate, scriptedAgent } from '../support/scripted-agent.js';
import { SessionRepository } from 'nestjs-agui/store';
import { document, file, MB, prose, startBlobApp, type BlobApp } from './support.js';

const agent = scriptedAgent();
const alice = { tenant: '', userId: 'alice' };
let app: BlobApp;

beforeAll(async () => void (app = await startBlobApp({ providers: [agent.provider] })));
afterAll(() => app.close());
beforeEach(() => void (agent.script = () => 'ok'));

const send = (threadId: string, content: unknown, user?: string) =>
  app.run('agent', { threadId, messages: [userMessage(content)] }, { user });
const remove = (threadId: string) => app.fetch(`/threads/${threadId}`, { method: 'DELETE' });

async function expectNothingLeft() {
  const rows = await app.query('SELECT id FROM $agui_blobs UNION ALL SELECT id FROM $agui_blob_references');
  expect([await app.keys(), rows]).toEqual([[], []]);
}

test('a blob outlasts every sweep, until the last thread that refers to it is deleted', async () => {
  const content = [document(file(100_000))];
  for (const threadId of ['a', 'b']) await send(threadId, content);
  await remove('a');
  await app.sweepLater();
  expect((await app.json('/threads/b')).messages[0].content).toEqual(content);
  await remove('b');
  await expectNothingLeft();
});

test('retention reaches the blobs of messages and records', async () => {
  agent.script = async (_, { records }) => (await records.put([['key', file(100_000)]]), prose(MB));
  await send('old', [document(file(100_000))]);
  expect(await app.keys()).toHaveLength(3);
  await app.query(`UPDATE $agui_threads SET updated_at = now() - interval '1 day'`);
  while (await app.nest.get(SessionRepository).threads.expire(60_000));
  await app.sweep();
  await expectNothingLeft();
});

test("erasing a tenant takes its users' blobs and uploads, and nobody else's", async () => {
  await send('t', [document(file(100_000))], 'acme/ann');
  await app.upload(randomBytes(10), { user: 'acme/bob' });
  await send('t', [document(file(100_000))]);
  await app.nest.get(AguiService).erase({ tenant: 'acme' });
  expect(await app.keys()).toHaveLength(1);
  await remove('t');
  await expectNothingLeft();
});

test('what a crash leaves is swept: half a write, and a blob whose run never began', async () => {
  const blob = { id: randomUUID(), external: app.nest.get(BlobBytes).external };
  await app.blobs.catalog.create(alice, blob, { id: randomUUID(), keepMs: 60_000 });
  async function* cutShort() {
    yield randomBytes(6 * MB);
    throw new Error('The process died.');
  }
  await expect(app.nest.get(BlobBytes).write(alice, blob, cutShort())).rejects.toThrow('died');
  const run = { threadPk: randomUUID(), owner: alice, seq: 1, uid: randomUUID() };
  await app.blobs.save(alice, 'text', 'utf8', { id: randomUUID(), keepMs: 60_000, run });
  await app.sweep();
  expect(await app.keys()).toHaveLength(2);
  await app.sweepLater();
  await expectNothingLeft();
});

test('an upload that is under way does not outlive an erasure', async () => {
  const [begun, erased] = [gate(), gate()];
  async function* bytes() {
    yield randomBytes(MB);
    begun.open();
    await erased.opened;
    yield randomBytes(MB);
  }
  const agui = app.nest.get(AguiService);
  const upload = agui.upload({ user: { id: 'alice' } }, { mimeType: 'image/png', bytes: bytes() });
  await begun.opened;
  await agui.erase({ userId: 'alice' });
  erased.open();
  await expect(upload).rejects.toMatchObject({ code: 'attachment_not_found' });
  await expectNothingLeft();
});

test('a thread that takes up a blob while its last thread is deleted can read it', async () => {
  const content = [document(file(30_000))];
  await send('race-0', content);
  for (let round = 1; round <= 12; round++) {
    await Promise.all([send(`race-${round}`, content), remove(`race-${round - 1}`), app.sweep()]);
    await app.sweep();
    expect((await app.json(`/threads/race-${round}`)).messages[0].content).toEqual(content);
  }
  await remove('race-12');
  await expectNothingLeft();
});
