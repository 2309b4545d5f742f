import { randomUUID } from '@ag-ui/client';
import { jest } from '@jest/globals';
import { AguiClient, AguiHttpAgent } from 'nestjs-agui/client';
import { startApp, type TestApp } from '../../../test/support/app.js';
import { chatProviders } from '../../../test/support/chat-agents.js';

let app: TestApp;
beforeAll(async () => {
  app = await startApp({ providers: chatProviders });
  jest.spyOn(console, 'error').mockImplementation(() => {});
});
afterAll(() => app.close());

const headers = { authorization: 'Bearer alice' };
const agentFor = (agent: string, config = {}) =>
  new AguiHttpAgent({ url: app.url, agent, headers, rejoin: { delayMs: 1 }, ...config });

function say(agent: AguiHttpAgent, content: string) {
  agent.addMessage({ id: randomUUID(), role: 'user', content });
  return agent.runAgent();
}

it('does not start a thread over after its load has failed', async () => {
  const first = agentFor('echo');
  await say(first, 'one');
  const flaky = jest.fn(fetch).mockResolvedValueOnce(new Response('', { status: 500 }));
  const agent = agentFor('echo', { threadId: first.threadId, transcript: 'full', fetch: flaky });
  await expect(agent.connectAgent()).rejects.toMatchObject({ status: 500 });
  await say(agent, 'two');
  expect(agent.messages.at(-1).content).toBe('Turn 2: two');
});

it('gives up on a request that hangs', async () => {
  const hanging = (_, { signal }) =>
    new Promise<Response>((_, reject) => signal?.addEventListener('abort', () => reject(signal.reason)));
  const client = new AguiClient({ url: app.url, fetch: hanging, timeoutMs: 5 });
  await expect(client.agents()).rejects.toThrow('did not answer in time');
}, 5000);

it('lets a fresh header replace one that is spelled in another case', async () => {
  const agent = agentFor('echo', { headers: () => headers });
  agent.headers = { Authorization: 'Bearer old' };
  await say(agent, 'one');
  expect(await app.json(`/threads/${agent.threadId}`, { user: 'alice' })).toMatchObject({ title: 'one' });
});

it('names a header that cannot be sent, without its value', async () => {
  const client = new AguiClient({ url: app.url, headers: { authorization: 'Bearer se\ncret' } });
  await expect(client.agents()).rejects.toThrow(
    /^The authorization header has a character that HTTP does not allow\.$/,
  );
});

it("reads the list of messages that an app's ValidationPipe answers with", async () => {
  const refusing = async () => Response.json({ message: ['a is required', 'b is too long'] }, { status: 400 });
  await expect(new AguiClient({ url: app.url, fetch: refusing }).agents()).rejects.toThrow(
    'a is required; b is too long',
  );
});
