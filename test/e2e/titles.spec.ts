import { setTimeout as sleep } from 'node:timers/promises';
import { createAnthropic } from '@ai-sdk/anthropic';
import { AguiService, redact, SessionRepository, type AguiTitleWriter, type TitleRequest } from 'nestjs-agui';
import { MockProvider } from 'nestjs-agui/testing';
import { jest } from '@jest/globals';
import { titlesBy } from '../../examples/docs/titles.js';
import { startApp, userMessage, type TestApp } from '../support/app.js';
import { contents, gate, scriptedAgent } from '../support/scripted-agent.js';

const alice = { user: { id: 'alice' } };
const agent = scriptedAgent();
let app: TestApp;
let agui: AguiService;
let write: AguiTitleWriter;
let requests: TitleRequest[];

const say = async (text: string, threadId?: string) => (await agui.invoke(alice, 'agent', text, { threadId })).threadId;
const titleOf = async (threadId: string) => (await agui.getThread(alice, threadId)).title;
async function until(check: () => unknown) {
  while (!(await check())) await sleep(5);
}

beforeAll(async () => {
  app = await startApp({
    providers: [agent.provider],
    options: {
      interceptors: [redact({ patterns: [/secret-\d{4}/g], maxLength: 11, replacement: '***' })],
      titles: (request) => (requests.push(request), write(request)),
    },
  });
  agui = app.nest.get(AguiService);
});
beforeEach(() => {
  requests = [];
  agent.reset();
});
afterAll(() => app.close());

test('a model names a thread once, and both what it gets and what it writes are intercepted', async () => {
  const provider = await MockProvider.start(() => ' Card\r\n secret-9999\0 ');
  write = titlesBy(createAnthropic({ baseURL: provider.url, apiKey: 'unused' })('claude-sonnet-4-5'));
  const id = await say('My card is secret-1234');
  await until(async () => (await titleOf(id)) === 'Card ***');
  await say('And another thing', id);
  await provider.close();
  expect(requests).toMatchObject([{ user: alice.user, agent: 'agent', threadId: id, text: 'My card is ***' }]);
  expect(contents(requests[0].messages)).toEqual(['My card is ***', 're: My card is ***']);
});

test('no run waits for the title, and a rename meanwhile stands, even to the same text', async () => {
  const { open, opened } = gate<string>();
  write = () => opened;
  const id = await say('Hello');
  await say('Again', id);
  await agui.updateThread(alice, id, { title: 'Hello' });
  const stored = jest.spyOn(app.nest.get(SessionRepository).threads, 'suggestTitle');
  open('By the model');
  await until(() => stored.mock.results.length);
  await stored.mock.results[0].value;
  expect(await titleOf(id)).toBe('Hello');
});

test.each<[string, () => any]>([
  ['throws', () => JSON.parse('{')],
  ['rejects', () => Promise.reject(new Error('No quota'))],
  ['returns nothing', () => undefined],
  ['returns blanks', () => ' \n'],
  ['returns an object', () => ({ text: 'A title' })],
])('a function that %s leaves the thread as it is', async (_, failing) => {
  write = failing;
  const id = await say('Hello');
  await say('Again', id);
  expect([requests.length, await agui.getThread(alice, id)]).toMatchObject([
    1,
    { title: 'Hello', status: 'completed' },
  ]);
});

test('a thread whose first run failed is named when that is tried again', async () => {
  write = ({ text }) => `About ${text}`;
  const input = { threadId: 'retried', messages: [userMessage('rent')] };
  agent.script = () => Promise.reject(new Error('Down'));
  await app.run('agent', input);
  agent.reset();
  await app.run('agent', input);
  await until(async () => (await titleOf('retried')) === 'About rent');
  expect(requests).toHaveLength(1);
});

test('a shutdown aborts the function, and does not wait for it', async () => {
  write = () => new Promise(() => undefined);
  await say('Hello');
  await until(() => requests.length);
  await app.close();
  expect(requests[0].signal.aborted).toBe(true);
});
