import { HttpAgent } from '@ag-ui/client';
import { startApp, type TestApp } from '../support/app.js';
import { Conversation } from './support/conversation.js';
import { remoteAgent } from './support/remote-agent.js';
import { started, startRemote, text, type RemoteServer } from './support/remote-server.js';

const secret = 'sk-secret';
let app: TestApp;
let remote: RemoteServer;

beforeAll(async () => {
  remote = await startRemote();
  app = await startApp({
    providers: [
      remoteAgent('endpoint', () => ({ url: remote.url })),
      remoteAgent('abstract-agent', () => new HttpAgent({ url: remote.url })),
    ],
  });
});
afterAll(() => Promise.all([app.close(), remote.close()]));

test.each([
  ['endpoint', 429, { code: 'rate_limited', metadata: { retryAfterMs: 7_000 } }],
  ['endpoint', 503, { code: 'provider_unavailable' }],
  ['endpoint', 403, { code: 'remote_refused' }],
  ['abstract-agent', 429, { code: 'rate_limited' }],
  ['abstract-agent', 403, { code: 'remote_failed' }],
])('an %s that answers %d ends the run with %j', async (agent, status, ending) => {
  remote.script = (response) => void response.writeHead(status, { 'retry-after': '7' }).end(secret);
  const chat = new Conversation(app, agent);
  expect(await chat.say('Hi')).toMatchObject(ending);
  expect(JSON.stringify(chat.events)).not.toContain(secret);
});

test.each([
  [{ code: 'output_truncated' }, { code: 'output_truncated' }],
  [{ code: 'rate_limited', metadata: { retryAfterMs: 50, secret } }, { metadata: { retryAfterMs: 50 } }],
  [{ code: 'rate_limited', metadata: { retryAfterMs: secret } }, { code: 'rate_limited' }],
  [{ message: `${secret}: {'code': 'context_length_exceeded'}` }, { code: 'context_overflow' }],
  [{ code: 'run_lost' }, { code: 'remote_failed' }],
])('a RUN_ERROR with %j becomes %j, and the text is kept', async (fields, ending) => {
  remote.script = () => [started, ...text('Once'), { type: 'RUN_ERROR', message: secret, ...fields }];
  const chat = new Conversation(app, 'endpoint');
  expect(await chat.say('Hi')).toMatchObject(ending);
  expect(JSON.stringify(chat.events)).not.toContain(secret);
  expect((await chat.stored()).messages[1].content).toBe('Once');
});
