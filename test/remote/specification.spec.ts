import { call, startRemote, text, whole, type RemoteServer } from './support/remote-server.js';
import { Conversation } from './support/conversation.js';
import { remoteAgent } from './support/remote-agent.js';
import { startApp, userMessage, type TestApp } from '../support/app.js';

let app: TestApp;
let remote: RemoteServer;

beforeAll(async () => {
  remote = await startRemote();
  app = await startApp({ providers: [remoteAgent('remote', () => ({ url: remote.url }))] });
});
afterAll(() => Promise.all([app.close(), remote.close()]));

test.each([
  ['draft', 200],
  ['2026-preview', 200],
  ['1.10', 200],
  ['2.0', 400],
  [' 10.1.3', 400],
])('a request with the protocolVersion %p gets %d', async (protocolVersion, status) => {
  remote.script = () => whole();
  const response = await app.post('remote', { protocolVersion, messages: [userMessage('Hi')] });
  await response.text();
  expect(response.status).toBe(status);
});

describe('a message that is opened again', () => {
  async function contentsAfter(...events: unknown[]) {
    remote.script = () => whole(...events);
    const chat = new Conversation(app, 'remote');
    await chat.say('Hi');
    const { messages } = await chat.stored();
    expect(messages).toEqual(chat.client.messages);
    return messages.slice(1).map(({ content }: any) => content);
  }

  test('goes on where it ended', async () => {
    expect(await contentsAfter(text('Good ', 'm'), text('morning', 'm'))).toEqual(['Good morning']);
  });

  test('is a new one after a result or another answer, so that the order stays true', async () => {
    const result = { type: 'TOOL_CALL_RESULT', messageId: 'r', toolCallId: 'c', content: '2' };
    const events = [text('1', 'm'), call('c', 'own', {}), result, text('3', 'm'), text('4', 'n'), text('5', 'm')];
    expect(await contentsAfter(...events)).toEqual(['1', '2', '3', '4', '5']);
  });
});
