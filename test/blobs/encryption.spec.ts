import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { AguiService } from 'nestjs-agui';
import { encryptionWith } from '../encryption/keys.js';
import { userMessage } from '../support/app.js';
import { scriptedAgent } from '../support/scripted-agent.js';
import { document, hash, MB, prose, startBlobApp, toolResult, type BlobApp } from './support.js';

const agent = scriptedAgent();
let app: BlobApp;
beforeAll(async () => {
  // Without a cache, a later turn has to read the store.
  const options = { encryption: encryptionWith('a'), limits: { cacheBytes: 1 } };
  app = await startBlobApp({ providers: [agent.provider], options });
});
afterAll(() => app.close());

test('encrypted blobs hold nothing readable, open whole, fail if damaged and are erased', async () => {
  // The upload takes more than one part on S3.
  const [uploaded, inline, result] = [9 * MB, 100_000, 300_000].map((length) => prose(length, 'swordfish'));
  const { source } = await (await app.upload(Buffer.from(uploaded))).json();
  agent.script = () => toolResult(result, 'call');
  const parts = [{ type: 'document', source }, document(btoa(inline))];
  await app.run('agent', { threadId: 't', messages: [userMessage(parts, 'm')] });

  const keys = await app.keys();
  const stored = await Promise.all(keys.map((key) => buffer(app.store.get(key))));
  expect(stored.map((bytes) => bytes.includes('swordfish'))).toEqual([false, false, false]);

  agent.script = () => 'ok';
  await app.run('agent', { threadId: 't', messages: [userMessage('And?')] });
  const [asked, , answered] = agent.seen.at(-1)!;
  expect(hash([(asked.content as any[]).map((part) => atob(part.source.value)), answered.content])).toBe(
    hash([[uploaded, inline], result]),
  );
  const download = async () => (await app.fetch('/threads/t/attachments/m/0')).text();
  expect(hash(await download())).toBe(hash(uploaded));

  const largest = stored.findIndex(({ length }) => length > 8 * MB);
  stored[largest][MB] ^= 1;
  await app.store.delete(keys[largest]);
  await app.store.put(keys[largest], Readable.from(stored[largest]));
  await expect(download()).rejects.toThrow();

  await app.nest.get(AguiService).erase({ userId: 'alice' });
  expect(await app.keys()).toEqual([]);
}, 120_000);
