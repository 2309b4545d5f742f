import { AguiService, redact } from 'nestjs-agui';
import { AguiClient } from 'nestjs-agui/client';
import { InvoiceThreadsController, PayablesAgent } from '../../examples/docs/invoice-threads.js';
import { encryptionWith } from '../encryption/keys.js';
import { AWKWARD } from '../store/support.js';
import { apiAt, startApp, userMessage, type TestApp } from '../support/app.js';
import { scriptedAgent } from '../support/scripted-agent.js';

const alice = { user: { id: 'alice' } };
const keys = (count: number, prefix: string, value: unknown = 1): any =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [prefix + index, value]));

describe.each([
  ['plain, on Express', { fastify: false, encryption: undefined }],
  ['encrypted, on Fastify', { fastify: true, encryption: encryptionWith('k1') }],
])('thread metadata, %s', (_, { fastify, encryption }) => {
  const agent = scriptedAgent();
  let app: TestApp;
  let agui: AguiService;
  let client: AguiClient;
  const start = async (metadata?: any, caller = alice) =>
    (await agui.invoke(caller, 'agent', 'Hi', { metadata })).threadId;
  const ids = async (metadata: any) => (await client.listThreads({ metadata })).threads.map(({ threadId }) => threadId);

  beforeAll(async () => {
    app = await startApp({
      fastify,
      providers: [agent.provider, PayablesAgent],
      controllers: [InvoiceThreadsController],
      options: { encryption, interceptors: [redact({ patterns: [/secret-\d{4}/g], maxLength: 11 })] },
    });
    agui = app.nest.get(AguiService);
    client = new AguiClient({ url: app.url, headers: { authorization: 'Bearer alice' } });
  });
  beforeEach(() => agent.reset());
  afterAll(() => app.close());

  test("an invoice's page lists its own threads, of its own user", async () => {
    const api = apiAt(app.origin);
    const chat = (invoice: number, threadId: string, user?: string) =>
      api.run(`invoices/${invoice}/chat`, { threadId, messages: [userMessage('Hi')] }, { user });
    await chat(7, 'a');
    await chat(8, 'b');
    await chat(7, 'c', 'bob');
    await chat(7, 'd', 'other/alice');
    const metadata = { invoice: '7', supplier: 'acme' };
    const expected = { threads: [{ threadId: 'a', metadata, lockedKeys: ['invoice', 'supplier'] }] };
    expect(await api.json('/invoices/7/threads')).toMatchObject(expected);
    expect(await app.json('/threads?metadata[invoice]=7&metadata.supplier=acme')).toMatchObject(expected);
    expect(await ids({ invoice: 7, supplier: 'other' })).toEqual([]);
    await chat(7, 'b');
    expect([await ids({ invoice: 7 }), await ids({ invoice: 8 })]).toEqual([['b', 'a'], []]);
    for await (const thread of agui.export({ userId: 'bob' })) expect(thread.metadata).toEqual(metadata);
    expect.assertions(5);
  });

  test("a method's guard sees the user, and a route answers with a typed result", async () => {
    const book = (user: string | null) => apiAt(app.origin).fetch('/invoices/9/book', { user, body: {} });
    expect([(await book(null)).status, (await book('alice')).status]).toEqual([401, 403]);
    expect(await (await book('staff/ann')).text()).toBe('Booked 120.00 to Supplies');
  });

  test('the first run already sees it, and a request cannot bring any', async () => {
    agent.script = async (run) => JSON.stringify((await agui.getThread(run, run.threadId)).metadata);
    expect((await agui.invoke(alice, 'agent', 'Hi', { metadata: { n: 1, gone: null } })).text).toBe('{"n":1}');
    const input = { threadId: 'forged', messages: [userMessage('Hi')], metadata: { n: 1 } };
    await app.run('agent', input, { query: 'metadata.n=1&metadata[n]=1' });
    expect((await client.getThread('forged')).metadata).toEqual({});
  });

  test("a client changes its own keys, and never the app's", async () => {
    const id = await start({ order: 1 });
    const patch = (metadata: any, more = {}) => client.updateThread(id, { metadata, ...more });
    expect((await patch({ order: 1, colour: 'red', pin: true })).metadata).toEqual({
      order: 1,
      colour: 'red',
      pin: true,
    });
    for (const order of [2, '1', null]) {
      await expect(patch({ colour: 'blue', order }, { title: 'New', state: { a: 1 } })).rejects.toMatchObject({
        status: 403,
        message: expect.stringContaining('metadata.order'),
      });
    }
    await expect(patch({ order: 2 }, { title: 'New' })).rejects.toMatchObject({ status: 403 });
    const { title, state, metadata } = await client.getThread(id);
    expect([title, state, metadata.colour]).toEqual(['Hi', {}, 'red']);

    await agui.setThreadMetadata(alice, id, { colour: 'green', order: null });
    await expect(patch({ colour: 'red' })).rejects.toMatchObject({ status: 403 });
    const changed = await patch({ order: 2, pin: null });
    expect([changed.metadata, changed.lockedKeys]).toEqual([{ colour: 'green', order: 2 }, ['colour']]);
    expect([await ids({ order: 2 }), await ids({ order: 1 }), await ids({ pin: true })]).toEqual([[id], [], []]);
    await expect(agui.setThreadMetadata({ user: { id: 'bob' } }, id, { a: 1 })).rejects.toMatchObject({
      code: 'thread_not_found',
    });
  });

  test('changes at the same moment are all kept, and a client cannot use up the room of the app', async () => {
    const id = await start();
    await Promise.all(Object.keys(keys(16, 'c')).map((key) => client.updateThread(id, { metadata: { [key]: 1 } })));
    await expect(client.updateThread(id, { metadata: { more: 1 } })).rejects.toMatchObject({ status: 400 });
    expect((await agui.setThreadMetadata(alice, id, keys(16, 'a'))).metadata).toEqual({
      ...keys(16, 'c'),
      ...keys(16, 'a'),
    });
    const emptied = await agui.setThreadMetadata(alice, id, { ...keys(16, 'c', null), ...keys(16, 'a', null) });
    expect([emptied.metadata, emptied.lockedKeys]).toEqual([{}, undefined]);
  });

  test("any text is kept and found, and a client's passes the interceptors", async () => {
    const id = await start({ constructor: AWKWARD, 'a.b:c': '&=%+ é' });
    expect((await agui.listThreads(alice, { metadata: { constructor: AWKWARD } })).threads).toMatchObject([
      { threadId: id, metadata: { constructor: AWKWARD } },
    ]);
    expect(await ids({ 'a.b:c': '&=%+ é' })).toEqual([id]);
    expect((await client.updateThread(id, { metadata: { note: 'secret-1234' } })).metadata.note).not.toContain('1234');
  });

  test.each([[[]], ['text'], [{ a: {} }], [{ a: [1] }], [{ a: 'x'.repeat(257) }], [{ '1a': 1 }], [keys(17, 'k')]])(
    'bad metadata is refused by name, and starts no thread (%#)',
    async (metadata) => {
      const refused = { status: 400, message: expect.stringMatching(/^metadata/) };
      await expect(client.updateThread(await start(), { metadata })).rejects.toMatchObject(refused);
      await expect(agui.invoke(alice, 'agent', 'Hi', { threadId: 'no', metadata })).rejects.toMatchObject(refused);
      await expect(client.getThread('no')).rejects.toMatchObject({ status: 404 });
    },
  );

  test('a filter that makes no sense is refused, and never lists every thread', async () => {
    const refused = { status: 400, message: expect.stringMatching(/^metadata/) };
    for (const query of [
      'metadata=7',
      'metadata.a=',
      'metadata.a=1&metadata.a=2',
      'metadata.=1',
      'metadata.__proto__=1',
    ]) {
      const { statusCode: status, message } = await app.json(`/threads?${query}`);
      expect({ status, message }).toMatchObject(refused);
    }
    await expect(ids({ invoice: undefined })).rejects.toMatchObject(refused);
    await expect(agui.listThreads(alice, { metadata: { invoice: undefined! } })).rejects.toMatchObject(refused);
  });
});
