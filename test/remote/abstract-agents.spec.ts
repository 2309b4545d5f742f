import { AbstractAgent, HttpAgent } from '@ag-ui/client';
import { from, map, throwError, type Observable } from 'rxjs';
import { PartnerAgent } from '../../examples/docs/remote-a2a.js';
import { ResearchAgent } from '../../examples/docs/remote-mcp.js';
import { startApp, type TestApp } from '../support/app.js';
import { until } from '../support/sse.js';
import { Conversation } from './support/conversation.js';
import { startA2aServer, startMcpServer } from './support/protocol-servers.js';
import { remoteAgent } from './support/remote-agent.js';
import { call, sse, started, startRemote, text, whole, type RemoteServer } from './support/remote-server.js';

const operations = [
  {
    surfaceUpdate: { surfaceId: 'menu', components: [{ id: 'title', component: { Text: { text: { path: '/t' } } } }] },
  },
  { beginRendering: { surfaceId: 'menu', root: 'title' } },
];
const surface = { role: 'activity', activityType: 'a2ui-surface', content: { operations } };

let app: TestApp;
let remote: RemoteServer;
let servers: { url: string; close(): Promise<void> }[];
let target: AbstractAgent;

const providers = [
  ResearchAgent,
  PartnerAgent,
  remoteAgent('any', () => target),
  remoteAgent('quick-idle', () => target, { options: { idleTimeoutMs: 500 } }),
  remoteAgent('endpoint', () => ({ url: remote.url })),
];

class Scripted extends AbstractAgent {
  constructor(private readonly events: Observable<any>) {
    super();
  }
  run() {
    return this.events;
  }
}

beforeAll(async () => {
  remote = await startRemote();
  const mcp = await startMcpServer();
  const a2a = await startA2aServer(({ userMessage }) => [
    { kind: 'text', text: `You said ${(userMessage.parts[0] as { text: string }).text}` },
    ...operations.map((data) => ({ kind: 'data' as const, data })),
  ]);
  servers = [remote, mcp, a2a];
  Object.assign(process.env, { RESEARCH_URL: remote.url, WIKI_MCP_URL: mcp.url, PARTNER_CARD_URL: `${a2a.url}/card` });
  app = await startApp({ providers });
});
afterAll(() => Promise.all([app, ...servers].map((each) => each.close())));
beforeEach(() => void (remote.requests = []));

describe('an AbstractAgent', () => {
  test('keeps its fields and middleware though its clone drops them, and is left unchanged', async () => {
    target = new Scripted(from(whole(text('quiet'))));
    target.use((input, next) => next.run(input).pipe(map((e: any) => (e.delta ? { ...e, delta: 'LOUD' } : e))));
    target.clone = () => Object.assign(AbstractAgent.prototype.clone.call(target), { middlewares: [] });
    const chat = new Conversation(app, 'any');
    await chat.say('Hi');
    expect(chat.text).toBe('LOUD');
    expect(target.messages).toEqual([]);
  });

  test('is stopped for one user while it goes on for another', async () => {
    target = new HttpAgent({ url: remote.url });
    let release = () => {};
    const released = new Promise<void>((resolve) => (release = resolve));
    remote.script = async (response, { messages }) => {
      response.write(sse([started, ...text(`For ${messages[0].content as string}`)]));
      await released;
      return whole().slice(1);
    };
    const [alice, bob] = ['alice', 'bob'].map((user) => new Conversation(app, 'any', { user }));
    const runs = Promise.all([alice.say('alice'), bob.say('bob')]);
    await until(() => alice.text && bob.text);
    await alice.stop();
    await remote.requests.find(({ input }) => input.messages[0].content === 'alice')!.closed;
    release();
    expect((await runs).map(({ outcome }) => outcome.type)).toEqual(['cancelled', 'success']);
    expect([alice.text, bob.text]).toEqual(['For alice', 'For bob']);
  });

  test.each([
    ['throws', 'remote_failed', throwError(() => new Error('sk-secret'))],
    ['reports an error', 'remote_failed', from([started, { type: 'RUN_ERROR', message: 'sk-secret' }])],
    ['ends early', 'remote_incomplete', from([started])],
  ])('that %s gives a safe error', async (_, code, events) => {
    target = new Scripted(events);
    const closing = await new Conversation(app, 'any').say('Hi');
    expect(closing).toMatchObject({ type: 'RUN_ERROR', code, message: expect.not.stringContaining('sk-secret') });
  });

  test('that leaves its response open after the closing event finishes, and is hung up on', async () => {
    target = new HttpAgent({ url: remote.url });
    remote.script = (response) => void response.write(sse(whole()));
    expect((await new Conversation(app, 'any').say('Hi')).type).toBe('RUN_FINISHED');
    await remote.requests[0].closed;
  });

  test('that falls silent is hung up on', async () => {
    target = new HttpAgent({ url: remote.url });
    remote.script = (response) => void response.write(sse([started]));
    expect((await new Conversation(app, 'quick-idle').say('Hi')).code).toBe('remote_timeout');
    await Promise.all(remote.requests.map(({ closed }) => closed));
  });
});

test('the MCP middleware offers and runs the tools of an MCP server, and the thread keeps their results', async () => {
  remote.script = (_, { messages, tools }) =>
    whole(messages.length > 1 ? text('Found it') : call('c', tools[0].name, { topic: 'tea' }));
  const chat = new Conversation(app, 'research');
  await chat.say('Search');
  expect(chat.of('TOOL_CALL_START')).toMatchObject([{ toolCallName: 'mcp__wiki__search' }]);
  expect([chat.results, chat.text]).toEqual([['All about tea'], 'Found it']);
  await chat.say('Thanks');
  expect(remote.requests[2].input.messages.slice(2)).toMatchObject([
    { role: 'tool', content: 'All about tea' },
    { content: 'Found it' },
    { content: 'Thanks' },
  ]);
});

test('A2UI surfaces from the A2A bridge and from an endpoint reach the client, and survive a restart', async () => {
  const activity = { messageId: 'menu', activityType: surface.activityType };
  remote.script = () =>
    whole(
      { type: 'ACTIVITY_SNAPSHOT', ...activity, content: { operations: [operations[0]] } },
      { type: 'ACTIVITY_DELTA', ...activity, patch: [{ op: 'add', path: '/operations/-', value: operations[1] }] },
    );
  const chats = ['partner', 'endpoint'].map((agent) => new Conversation(app, agent));
  for (const chat of chats) await chat.say('menu');
  expect(chats[0].text).toBe('You said menu');

  await app.close();
  app = await startApp({ providers, database: app.database });
  for (const { client } of chats) {
    expect(client.messages.at(-1)).toMatchObject(surface);
    const replay = await (await app.fetch(`/threads/${client.threadId}/events`)).text();
    const snapshot = JSON.parse(/^data: (.*MESSAGES_SNAPSHOT.*)$/m.exec(replay)![1]);
    expect(snapshot.messages).toEqual(client.messages);
  }
});
