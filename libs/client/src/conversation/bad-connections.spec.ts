import { jest } from '@jest/globals';
import { AguiConversation } from 'nestjs-agui/client';
import { startApp, type TestApp } from '../../../../test/support/app.js';
import { chatProviders } from '../../../../test/support/chat-agents.js';
import { gate } from '../../../../test/support/scripted-agent.js';

let app: TestApp;
beforeAll(async () => (app = await startApp({ providers: chatProviders })));
afterAll(() => app.close());

const offline = () => Promise.reject(new TypeError('offline'));

function connect() {
  const network = jest.fn(fetch);
  const headers = { authorization: 'Bearer alice' };
  const chat = new AguiConversation({ url: app.url, agent: 'echo', headers, fetch: network, rejoin: { attempts: 0 } });
  const settle = async (action: Promise<boolean>) => expect([await action, await chat.refresh()]).toEqual([true, true]);
  return { chat, network, settle, texts: () => chat.getSnapshot().messages.map(({ content }) => content) };
}

it('runs a first message once when only the answer to its first try was lost', async () => {
  const { chat, network, settle, texts } = connect();
  network.mockImplementationOnce(async (url, init) => (await fetch(url, init)).text().then(offline));
  expect(await chat.send('one')).toBe(false);
  await settle(chat.send('one'));
  expect(texts()).toEqual(['one', 'Turn 1: one']);
  expect(await chat.agent.client.listRuns(chat.threadId)).toHaveLength(1);
});

it('is running while a message waits behind a slow read', async () => {
  const { chat, network, settle } = connect();
  await settle(chat.send('one'));
  const [asked, answered] = [gate(), gate()];
  network.mockImplementationOnce(async (url, init) => {
    asked.open();
    await answered.opened;
    return fetch(url, init);
  });
  void chat.refresh();
  await asked.opened;
  const sent = chat.send('two');
  const { status } = chat.getSnapshot();
  answered.open();
  await settle(sent);
  expect(status).toBe('running');
});

it('continues the branch on screen after another could not be loaded', async () => {
  const { chat, network, settle, texts } = connect();
  await settle(chat.send('one'));
  await settle(chat.edit(chat.getSnapshot().messages[0].id, 'uno'));
  network.mockImplementation((url: string, init) => (url.includes('runId=') ? offline() : fetch(url, init)));
  expect(await chat.showBranch(chat.getSnapshot().turns[0].branches[0].runId)).toBe(false);
  network.mockImplementation(fetch);
  await settle(chat.send('dos'));
  expect(texts()).toEqual(['uno', 'Turn 1: uno', 'dos', 'Turn 2: dos']);
});
