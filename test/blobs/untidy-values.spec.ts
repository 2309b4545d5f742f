import { randomBytes, randomUUID } from 'node:crypto';
import { userMessage } from '../support/app.js';
import { scriptedAgent } from '../support/scripted-agent.js';
import { base64Of, document, hash, prose, startBlobApp, toolResult, type BlobApp } from './support.js';

const agent = scriptedAgent();
const bytes = randomBytes(1_000_000);
const base64 = bytes.toString('base64');
let app: BlobApp;
let threadId: string;

beforeAll(async () => void (app = await startBlobApp({ providers: [agent.provider] })));
afterAll(() => app.close());
beforeEach(() => {
  agent.script = () => 'ok';
  threadId = randomUUID();
});

const send = (...messages: object[]) => app.run('agent', { threadId, messages });
const read = async (): Promise<any[]> => (await app.json(`/threads/${threadId}`)).messages;

test.each([
  ['base64 for URLs', [document(`${bytes.toString('base64url')}==`)]],
  ['base64 without padding', [document(base64.replace(/=+$/, ''))]],
  ['text that ends in half an emoji', `${prose(300_000)}\ud83d`],
])('%s is no edit when it comes back, as it was sent or as it was read', async (_, content) => {
  const sent = userMessage(content);
  await send(sent);
  const [shown] = await read();
  for (const again of [sent, shown]) await send(again);
  const [{ copies }] = await app.query('SELECT count(*)::integer AS copies FROM $agui_runs WHERE input LIKE $1', [
    `%"id":"${sent.id}"%`,
  ]);
  expect(copies).toBe(1);
});

test("a tool's file keeps its bytes though its base64 has line breaks", async () => {
  agent.script = () => toolResult([document(base64.replace(/.{76}/g, '$&\n'))], 'c');
  await send(userMessage('Read'));
  const downloaded = await app.download(`/agui/threads/${threadId}/attachments/c-result/0`);
  expect(hash(await base64Of(downloaded))).toBe(hash(base64));
});
