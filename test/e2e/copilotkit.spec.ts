import { EventSchemas as oldEvents } from 'agui-client-0.0.57';
import { randomUUID } from 'node:crypto';
import { AguiAgent } from 'nestjs-agui';
import { AguiCopilotKitModule } from 'nestjs-agui/copilotkit';
import { startApp } from '../support/app.js';
import { framesOf, take, textOf } from '../support/sse.js';
import { RefundTool, SupportAgent } from '../support/support-agent.js';

@AguiAgent({ name: 'admin' })
class AdminAgent {
  canAccess(user) {
    return user.id === 'root';
  }
  *run() {
    yield 'Hello.';
  }
}

let app;
beforeAll(async () => {
  app = await startApp({
    imports: [AguiCopilotKitModule.forRoot({ path: 'api/chat' })],
    providers: [SupportAgent, RefundTool, AdminAgent],
  });
});
afterAll(() => app.close());

function request(user, method, path, body?) {
  const headers = { 'content-type': 'application/json', ...(user && { authorization: `Bearer ${user}` }) };
  return fetch(`${app.origin}/api/chat${path}`, { method, headers, body: JSON.stringify(body) });
}

// The requests that CopilotKit's client makes on each transport.
const multiRoute = (user) => ({
  info: () => request(user, 'GET', '/info'),
  run: (body, agent = 'support') => request(user, 'POST', `/agent/${agent}/run`, body),
  connect: (body) => request(user, 'POST', '/agent/support/connect', body),
  stop: (threadId, body?) => request(user, 'POST', `/agent/support/stop/${encodeURIComponent(threadId)}`, body),
  resource: (method, path, body?) => request(user, method, path, body),
});
const singleRoute = (user) => {
  const call = (method, params?, body?) => request(user, 'POST', '', { method, params, body });
  return {
    info: () => call('info'),
    run: (body, agentId = 'support') => call('agent/run', { agentId }, body),
    connect: (body) => call('agent/connect', { agentId: 'support' }, body),
    stop: (threadId, body?) => call('agent/stop', { agentId: 'support', threadId }, body),
    resource: (httpMethod, path, body?) => call('resource/request', { path, httpMethod }, body),
  };
};

async function json(pending, status = 200) {
  const response = await pending;
  expect(response.status).toBe(status);
  return response.json();
}

async function stream(pending) {
  const response = await pending;
  expect(response.status).toBe(200);
  expect(response.headers.get('content-type')).toMatch(/^text\/event-stream/);
  return framesOf(response);
}

const drain = async (frames) => (await take(frames)).map(({ event }) => event);
const events = async (pending) => drain(await stream(pending));

/** Returns the open stream once the answer has begun. */
async function begun(pending) {
  const frames = await stream(pending);
  await take(frames, ({ delta }) => delta === 'First half,');
  return frames;
}

describe.each([
  ['multi-route', multiRoute],
  ['single-route', singleRoute],
])('the CopilotKit runtime, %s', (_name, transport) => {
  const threadId = 'orders/a b?é';
  const thread = `/threads/${encodeURIComponent(threadId)}`;
  const input = (content?, rest?) => ({
    protocolVersion: '1.0',
    threadId,
    runId: randomUUID(),
    messages: content ? [{ id: randomUUID(), role: 'user', content }] : [],
    ...rest,
  });
  const threadCalls = [
    ['GET', `${thread}/messages`],
    ['GET', `${thread}/events`],
    ['GET', `${thread}/state`],
    ['PATCH', thread, { name: 'Mine' }],
    ['POST', `${thread}/archive`, {}],
    ['DELETE', thread, {}],
  ];

  let user, client;
  beforeEach(() => void (client = transport((user = randomUUID()))));
  const list = (query = '', from = client) => json(from.resource('GET', `/threads?agentId=support${query}`));

  it('lists the agents that the user may call', async () => {
    const info = await json(client.info());
    expect(info).toMatchObject({ mode: 'sse', telemetryDisabled: true, singleRoute: { resourceOperations: true } });
    expect(Object.keys(info.agents)).toEqual(['support']);
    expect(info.agents.support.capabilities).toEqual(await json(app.fetch('/agents/support/capabilities')));
    expect(info.agents.support.description).toBe('Helps with orders');
    expect((await json(transport('root').info())).agents).toHaveProperty('admin');
    expect(await json(client.run(input('hi'), 'admin'), 404)).toMatchObject({ code: 'agent_not_found' });
  });

  it('refuses every call without a token', async () => {
    const nobody = transport(undefined);
    const responses = await Promise.all([
      nobody.info(),
      nobody.run(input('hi')),
      nobody.connect(input()),
      nobody.stop(threadId),
      nobody.resource('GET', '/threads'),
      ...threadCalls.map((call) => nobody.resource(...call)),
    ]);
    expect(new Set(responses.map(({ status }) => status))).toEqual(new Set([401]));
  });

  it('runs an agent, and replays the thread on connect', async () => {
    expect(await events(client.connect(input()))).toEqual([]);
    expect(textOf(await events(client.run(input('state'))))).toBe('The cart is filled.');
    expect(await events(client.connect(input()))).toMatchObject([
      { type: 'RUN_STARTED', threadId },
      { type: 'MESSAGES_SNAPSHOT', messages: [{ content: 'state' }, { content: 'The cart is filled.' }] },
      { type: 'STATE_SNAPSHOT', snapshot: { cart: ['tea'] } },
      { type: 'RUN_FINISHED' },
    ]);
  });

  it("takes a transcript above Nest's own body limit", async () => {
    const text = 'a'.repeat(1_200_000);
    expect(textOf(await events(client.run(input(text))))).toHaveLength(`Heard: ${text}.`.length);
  });

  it('keeps a run going after its request closes', async () => {
    await (await begun(client.run(input('slow')))).return(undefined);
    const rejoined = await begun(client.connect(input()));
    app.nest.get(SupportAgent).release(threadId);
    expect(textOf(await drain(rejoined))).toBe(' second half.');
  });

  it('stops the live run, unless another run is named', async () => {
    const frames = await begun(client.run(input('slow')));
    expect(await json(client.stop(threadId, { runId: 'another' }))).toEqual({ stopped: false });
    expect(await json(client.stop(threadId))).toEqual({ stopped: true });
    expect((await drain(frames)).at(-1)).toMatchObject({ type: 'RUN_FINISHED', outcome: { type: 'cancelled' } });
    expect(await json(client.stop(threadId))).toEqual({ stopped: false });
  });

  it('reports a busy thread with the event that CopilotKit knows', async () => {
    const frames = await begun(client.run(input('slow', { runId: 'first' })));
    expect(await events(client.run(input('hi')))).toMatchObject([
      { type: 'RUN_ERROR', code: 'THREAD_ALREADY_RUNNING' },
    ]);
    expect(await json(client.stop(threadId, { runId: 'first' }))).toEqual({ stopped: true });
    await drain(frames);
  });

  it('translates a connect that declares no protocol version', async () => {
    const frames = await begun(client.run(input('slow')));
    const rejoined = await begun(client.connect(input(undefined, { protocolVersion: undefined })));
    await client.stop(threadId);
    expect(oldEvents.parse((await drain(rejoined)).at(-1))).toMatchObject({ type: 'RUN_ERROR', code: 'cancelled' });
    await drain(frames);
  });

  it('lists threads a page at a time', async () => {
    for (const id of ['older', 'newer']) await events(client.run(input('hi', { threadId: id })));
    const first = await list('&limit=1');
    const second = await list(`&limit=1&cursor=${encodeURIComponent(first.nextCursor)}`);
    expect(first.threads).toMatchObject([{ id: 'newer', agentId: 'support', createdById: user, archived: false }]);
    expect(second).toMatchObject({ threads: [{ id: 'older' }], nextCursor: null });
    expect((await json(client.resource('GET', '/threads?agentId=admin'))).threads).toEqual([]);
  });

  it('renames, archives, restores and deletes a thread', async () => {
    await events(client.run(input('hi')));
    await json(client.resource('PATCH', thread, { agentId: 'support', name: 'Tea' }));
    await json(client.resource('POST', `${thread}/archive`, { agentId: 'support' }));
    expect((await list()).threads).toEqual([]);
    expect((await list('&includeArchived=true')).threads).toMatchObject([
      { id: threadId, name: 'Tea', archived: true },
    ]);
    await json(client.resource('PATCH', thread, { agentId: 'support', archived: false }));
    expect((await list()).threads).toMatchObject([{ name: 'Tea' }]);
    await json(client.resource('DELETE', thread, { agentId: 'support' }));
    expect((await list('&includeArchived=true')).threads).toEqual([]);
  });

  it('shows a thread to the inspector', async () => {
    await events(client.run(input('state')));
    await events(client.run(input('refund')));
    const read = (part) => json(client.resource('GET', `${thread}/${part}`));
    const state = { cart: ['tea'] };
    expect((await read('messages')).messages.slice(2)).toMatchObject([
      { role: 'user', content: 'refund' },
      { role: 'assistant', toolCalls: [{ name: 'refund', args: '{"orderId":"A-1"}' }] },
    ]);
    expect(await read('state')).toEqual({ state });
    const [transcript, snapshot] = (await read('events')).events;
    expect(transcript.messages).toHaveLength(4);
    expect(snapshot).toMatchObject({ type: 'STATE_SNAPSHOT', snapshot: state });
  });

  it('lets a second user see and change nothing', async () => {
    const frames = await begun(client.run(input('slow')));
    const before = await list();
    const other = transport(randomUUID());
    expect(await events(other.connect(input()))).toEqual([]);
    expect((await list('&includeArchived=true', other)).threads).toEqual([]);
    expect(await json(other.stop(threadId))).toEqual({ stopped: false });
    for (const call of threadCalls) {
      expect(await json(other.resource(...call), 404)).toMatchObject({ code: 'thread_not_found' });
    }
    expect(textOf(await events(other.run(input('mine'))))).toBe('Heard: mine.');

    expect(await list()).toEqual(before);
    app.nest.get(SupportAgent).release(threadId);
    expect(textOf(await drain(frames))).toBe(' second half.');
  });

  it.each([
    ['threadId', () => client.connect({})],
    ['threadId', () => client.run({ messages: [] })],
    ['runId', () => client.stop(threadId, { runId: 7 })],
    ['limit', () => client.resource('GET', '/threads?limit=many')],
    ['limit', () => client.resource('GET', '/threads?limit=-1')],
    ['name', () => client.resource('PATCH', thread, { name: 7 })],
  ])('names %s when it is wrong', async (field, call) => {
    expect(await json(call(), 400)).toMatchObject({ code: 'invalid_input', message: expect.stringContaining(field) });
  });

  it.each([
    ['GET', '/memories'],
    ['POST', '/threads/subscribe'],
    ['GET', `${thread}/other`],
  ])('has no %s %s', async (method, path) => {
    expect((await client.resource(method, path)).status).toBe(404);
  });
});

it.each([[{ method: 'transcribe' }], [{ method: 'agent/run' }], [[]]])('refuses the envelope %j', async (envelope) => {
  expect(await json(request('alice', 'POST', '', envelope), 400)).toMatchObject({ code: 'invalid_input' });
});
