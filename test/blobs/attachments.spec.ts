import { randomBytes, randomUUID } from 'node:crypto';
import { AguiService } from 'nestjs-agui';
import { reviseInput, withdrawText } from 'nestjs-agui/adapter';
import { AguiHttpAgent } from 'nestjs-agui/client';
import { userMessage } from '../support/app.js';
import { contents, forbidClientWarnings, gate, scriptedAgent } from '../support/scripted-agent.js';
import { frames } from '../support/sse.js';
import { base64Of, document, file, hash, MB, prose, startBlobApp, text, toolResult, type BlobApp } from './support.js';

const agent = scriptedAgent();
let app: BlobApp;
let threadId: string;

beforeAll(async () => {
  app = await startBlobApp({ providers: [agent.provider] });
});
afterAll(() => app.close());
beforeEach(async () => {
  agent.reset();
  agent.script = () => 'ok';
  threadId = randomUUID();
  for (const userId of ['alice', 'bob']) await app.nest.get(AguiService).erase({ userId });
});
forbidClientWarnings();

const send = (content: unknown, id?: string, user?: string) =>
  app.run('agent', { threadId, messages: [userMessage(content, id)] }, { user });
const read = () => app.json(`/threads/${threadId}`);
const link = (id: string, index: number) => `/agui/threads/${threadId}/attachments/${id}/${index}`;
const lastSeen = () => agent.seen.at(-1)!;
const refusalOf = async (content: unknown, user?: string) =>
  (await app.post('agent', { threadId, messages: [userMessage(content)] }, { user })).json();

async function reload() {
  const client = app.client('agent', { threadId });
  client.fetch = () => app.fetch(`/threads/${threadId}/events`);
  await client.runAgent();
  return client.messages as any[];
}

describe('an attachment', () => {
  test('is kept out of the rows, yet agents, reads, snapshots and exports get it inline', async () => {
    const content = [text('Look'), { ...document(file(MB)), metadata: { filename: 'a.pdf' } }];
    await send(content, 'm');
    await send('Again');
    expect(await app.rowSize()).toBeLessThan(5000);
    const exported = [];
    for await (const thread of app.nest.get(AguiService).export({ userId: 'alice' })) exported.push(thread);
    const copies = [...agent.seen, (await read()).messages, await reload(), exported[0].runs[0].messages];
    const expected = { id: 'm', role: 'user', content };
    for (const [first] of copies) expect(first).toEqual(expected);
  });

  test('is one blob for its owner, and another for anyone else', async () => {
    const content = [document(file(MB))];
    await send([...content, ...content]);
    threadId = randomUUID();
    await send(content);
    expect(await app.keys()).toHaveLength(1);
    await send(content, undefined, 'bob');
    const rows = await app.query('SELECT DISTINCT digest FROM $agui_blobs');
    expect([(await app.keys()).length, rows.length]).toEqual([2, 2]);
  });

  test('is downloaded by its owner alone, with headers that keep it from running', async () => {
    const value = file(6 * MB);
    await send([text('Look'), { type: 'document', source: { type: 'data', mimeType: 'text/html', value } }], 'm');
    const response = await app.download(link('m', 1));
    expect(Object.fromEntries(response.headers)).toMatchObject({
      'content-type': 'text/html',
      'content-length': String(6 * MB),
      'content-disposition': 'attachment',
      'content-security-policy': 'sandbox',
      'x-content-type-options': 'nosniff',
    });
    expect(hash(await base64Of(response))).toBe(hash(value));
    const refused = [app.download(link('m', 1), 'bob'), app.download(link('m', 0)), app.download(link('m', 2))];
    expect((await Promise.all(refused)).map(({ status }) => status)).toEqual([404, 404, 404]);
  });

  test('sent again is no edit, and another one is, also for its link', async () => {
    const [first, second] = [file(100_000), file(100_000)];
    await send([document(first)], 'm');
    await send([document(first)], 'm');
    const inputs = () => app.query('SELECT message_count FROM $agui_runs ORDER BY seq');
    expect((await inputs()).map((row) => row.message_count)).toEqual([2, 1]);
    for (const value of [second, 'AAAA']) {
      await send([document(value)], 'm');
      expect(hash(lastSeen()[0].content)).toBe(hash([document(value)]));
      expect(hash(await base64Of(await app.download(link('m', 0))))).toBe(hash(value));
    }
  });

  test.each([
    ['data:text/plain;charset=utf-8,a%2Cb%0A%C3%A9 50%', 'text/plain;charset=utf-8', Buffer.from('a,b\né 50%')],
    ['DATA:,%FF%00+', 'text/plain', Buffer.from([255, 0, 43])],
    ['data:text/csv;base64,YQ%3D%3D', 'text/csv', Buffer.from('a')],
  ])('can be the data URL %s', async (value, mimeType, bytes) => {
    await send([{ type: 'document', source: { type: 'url', value } }]);
    expect(lastSeen()[0].content[0].source).toEqual({ type: 'data', mimeType, value: bytes.toString('base64') });
  });

  test('of a stock client is replaced with a link, so that three scans of 13 MB do not end the thread', async () => {
    const client = app.client('agent', { threadId });
    const scans = [file(13e6), file(13e6), file(13e6)];
    for (const content of [...scans.map((scan) => [document(scan)]), 'And now?']) {
      client.addMessage(userMessage(content));
      await client.runAgent();
    }
    expect(client.messages).toHaveLength(8);
    expect(JSON.stringify(client.messages).length).toBeLessThan(5000);
    const [oldest, , second, , third] = lastSeen();
    expect(oldest.content).toEqual([text(expect.stringContaining('left out'))]);
    expect(hash([second.content, third.content])).toBe(hash(scans.slice(1).map((scan) => [document(scan)])));
    const { value } = (client.messages[0].content as any)[0].source;
    expect(hash(await base64Of(await app.download(value)))).toBe(hash(scans[0]));
  });
});

describe('an upload', () => {
  const part = async (bytes: Uint8Array, user?: string) => ({
    type: 'document',
    source: (await (await app.upload(bytes, { user })).json()).source,
  });

  test.each([10, 6 * MB])(
    'of %d bytes reaches the agent inline, and goes with the thread that used it',
    async (size) => {
      const bytes = randomBytes(size);
      const uploaded = await part(bytes);
      await send([text('Look'), uploaded], 'm');
      await app.sweepLater();
      await send([text('Edited'), uploaded], 'm');
      await send([text('Edited'), uploaded], 'm');
      expect(hash(lastSeen().map(({ content }) => content))).toBe(
        hash([[text('Edited'), document(bytes.toString('base64'))]]),
      );
      expect((await read()).turns[0].branches).toHaveLength(3);
      expect(await app.keys()).toHaveLength(1);
      await app.fetch(`/threads/${threadId}`, { method: 'DELETE' });
      expect(await app.keys()).toEqual([]);
    },
  );

  test('of the same file twice is stored once, and each can be used', async () => {
    const bytes = randomBytes(MB);
    const [first, second] = [await part(bytes), await part(bytes)];
    expect(await app.keys()).toHaveLength(1);
    await send([first]);
    await app.fetch(`/threads/${threadId}`, { method: 'DELETE' });
    expect((await send([second])).at(-1).type).toBe('RUN_FINISHED');
  });

  test('that nobody uses expires, and then refuses only the message that names it', async () => {
    const uploaded = await part(randomBytes(100));
    await app.sweep();
    expect(await app.keys()).toHaveLength(1);
    await app.sweepLater();
    expect(await app.keys()).toEqual([]);
    expect(await refusalOf([uploaded])).toMatchObject({ code: 'unsupported_attachment' });
    await app.run('agent', { threadId, messages: [userMessage([uploaded]), userMessage('hi')] });
    expect(contents(lastSeen())).toEqual(['hi']);
  });

  test('is refused if it is empty, a form, too large or anonymous, and leaves nothing', async () => {
    const headers = { authorization: 'Bearer alice', 'content-type': 'image/png' };
    const ofUnknownLength = {
      method: 'PUT',
      body: new Blob([new Uint8Array(33 * MB)]).stream(),
      duplex: 'half',
      headers,
    };
    const responses = [
      await app.upload(new Uint8Array()),
      await app.upload(randomBytes(9), { type: 'multipart/form-data; boundary=x' }),
      await app.upload(new Uint8Array(32 * MB + 1)),
      await app.upload(randomBytes(9), { user: 'invalid' }),
      await fetch(`${app.url}/uploads`, ofUnknownLength),
    ];
    expect(responses.map(({ status }) => status)).toEqual([400, 415, 413, 401, 413]);
    expect([await app.keys(), await app.query('SELECT FROM $agui_blobs')]).toEqual([[], []]);
  });

  test.each([false, true])('of JSON or text is not parsed by the app (Fastify: %s)', async (fastify) => {
    const host = fastify ? await startBlobApp({ providers: [agent.provider], fastify }) : app;
    for (const type of ['application/json', 'text/plain']) {
      const { source } = await (await host.upload(Buffer.from('{ not json'), { type })).json();
      await host.run('agent', { threadId, messages: [userMessage([{ type: 'document', source }], type[0])] });
      expect(await (await host.download(link(type[0], 0))).text()).toBe('{ not json');
    }
    if (fastify) await host.close();
  });

  test('is how our client sends a large attachment, also when it regenerates', async () => {
    const bodies: number[] = [];
    const client = new AguiHttpAgent({
      url: app.url,
      agent: 'agent',
      threadId,
      headers: { authorization: 'Bearer alice' },
      fetch: (url, init) => (typeof init.body === 'string' && bodies.push(init.body.length), fetch(url, init)),
    });
    const message = userMessage([document(file(2 * MB))]);
    for (const _ of ['send', 'regenerate']) {
      client.setMessages([message]);
      await client.runAgent();
      expect(hash(lastSeen().map(({ content }) => content))).toBe(hash([message.content]));
    }
    expect(bodies.map((length) => length < 1000)).toEqual([true, true]);
    expect(await app.query('SELECT FROM $agui_runs WHERE message_count = 2')).toHaveLength(1);
  });
});

describe('a long text', () => {
  test('of 9 MB from a tool is an excerpt with a link, live and on reload, and whole for the model', async () => {
    const result = prose(9 * MB);
    const finish = gate();
    agent.script = async function* () {
      yield* toolResult(result, 'c');
      yield 'Read it';
      await finish.opened;
    };
    const client = app.client('agent', { threadId });
    client.addMessage(userMessage('Read'));
    let whileRunning: string | undefined;
    await client.runAgent(undefined, {
      async onToolCallResultEvent({ event }) {
        whileRunning = await (await app.download((event.metadata as any).excerpts[0].url)).text();
        finish.open();
      },
    });
    expect(hash(whileRunning)).toBe(hash(result));
    agent.script = () => 'ok';
    await send('Thanks');
    expect(hash(lastSeen()[2].content)).toBe(hash(result));

    const reloaded = await reload();
    expect(reloaded.map(({ role }) => role)).toEqual(['user', 'assistant', 'tool', 'assistant', 'user', 'assistant']);
    expect(reloaded[2]).toEqual(client.messages[2]);
    expect(reloaded[2].content).toMatch(/\[This is an excerpt\. The whole text has 9437184 characters\.\]$/);
    expect([(await app.keys()).length, (await app.rowSize()) < 20_000]).toEqual([1, true]);
  });

  test('from a user is the same message, whether it comes back whole or as its excerpt', async () => {
    const paste = prose(9 * MB);
    await send(paste, 'm');
    const [shown] = await reload();
    for (const content of [paste, shown.content]) {
      await send(content, 'm');
      expect(hash(contents(lastSeen()))).toBe(hash([paste]));
    }
    expect(await app.query('SELECT FROM $agui_runs WHERE message_count = 2')).toHaveLength(1);
    await send([text(shown.content), document('AAAA')], 'm');
    expect(hash(contents(lastSeen()))).toBe(hash([[text(paste), document('AAAA')]]));
  });

  test('that a guardrail takes back cannot be reached through its link, and its blob goes', async () => {
    agent.script = async function* () {
      yield { type: 'TEXT_MESSAGE_CHUNK', messageId: 'a', delta: prose(MB) };
      yield withdrawText('a');
      yield reviseInput('m', [text('Masked'), kept]);
    };
    const kept = document(file(100_000)) as any;
    await send([text(prose(MB)), document(file(100_000)), kept], 'm');
    const statuses = [link('a', 0), link('m', 0), link('m', 2)].map(async (url) => (await app.download(url)).status);
    expect(await Promise.all(statuses)).toEqual([404, 404, 404]);
    expect(hash(await base64Of(await app.download(link('m', 1))))).toBe(hash(kept.source.value));
    await app.sweep();
    expect(await app.keys()).toHaveLength(1);
    expect(hash((await read()).messages[0].content)).toBe(hash([text('Masked'), kept]));
  });
});

describe('a reference cannot be forged', () => {
  test("with another user's upload or link", async () => {
    const { source } = await (await app.upload(randomBytes(100_000))).json();
    await send([{ type: 'document', source }], 'm');
    for (const value of [source.value, link('m', 0)]) {
      const refusal = await refusalOf([{ type: 'document', source: { ...source, value } }], 'bob');
      expect(refusal.code).toBe('unsupported_attachment');
    }
  });

  test('by a message, an event or a record that looks like one', async () => {
    await send(prose(MB), 'secret');
    const [{ id: blob }] = await app.query('SELECT id FROM $agui_blobs');
    const blobs = [{ index: 0, blob, length: 1, fingerprint: '' }];
    const packed = `\0${JSON.stringify(['', { blob, encoding: 'utf8', length: 1 }, ''])}`;
    let records: unknown;
    agent.script = async function* (_, context) {
      await context.records.put([['key', packed]]);
      records = await context.records.list('key');
      yield* toolResult(packed).map((event) => ({ ...event, blobs }));
    };
    threadId = randomUUID();
    await frames(await app.post('agent', { threadId, messages: [{ ...userMessage('mine'), blobs }] }));
    expect(records).toEqual([['key', packed]]);
    expect(contents((await read()).messages)).toEqual(['mine', 'read', packed]);
  });
});
