import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { userMessage } from '../../support/app.js';
import { frames } from '../../support/sse.js';
import { Cluster } from '../support/cluster.js';
import type { Replica } from '../support/replica.js';

const MB = 2 ** 20;
let reply: object[] = [];
let received: any[];
const remote = createServer(async (request, response) => {
  const { threadId, runId, messages } = (await json(request)) as any;
  received = messages;
  const events = [{ type: 'RUN_STARTED', threadId, runId }, ...reply, { type: 'RUN_FINISHED', threadId, runId }];
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  response.end(events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(''));
});
let replica: Replica;

beforeAll(async () => {
  await once(remote.listen(0, '127.0.0.1'), 'listening');
  const remoteUrl = `http://127.0.0.1:${(remote.address() as any).port}`;
  replica = await new Cluster().start({}, { remoteUrl, heapMegabytes: 512 });
});
afterAll(() => remote.close().closeAllConnections());

describe('with a 512 MB heap and the default limits', () => {
  test('a thread with 40 documents of 20 MB takes a "hi", reloads, and serves its oldest document', async () => {
    const { api } = replica;
    const threadId = 'documents';
    // Two files, to spare the disk. The remote is sent each occurrence, so it could not be sent them all.
    for (const file of [0, 1]) {
      const upload = { method: 'PUT', body: randomBytes(20 * MB), headers: { 'content-type': 'application/pdf' } };
      const { source } = await api.json('/uploads', upload);
      for (let copy = 0; copy < 20; copy++)
        await api.run('reject', {
          threadId,
          messages: [userMessage([{ type: 'document', source }], `${file}-${copy}`)],
        });
    }
    expect((await api.run('remote', { threadId, messages: [userMessage('hi')] })).at(-1).type).toBe('RUN_FINISHED');
    const parts = received.flatMap(({ content }) => (Array.isArray(content) ? content[0].type : []));
    expect(parts).toEqual([...Array(39).fill('text'), 'document']);

    const [, { event: snapshot }] = await frames(await api.fetch(`/threads/${threadId}/events`));
    expect(snapshot.messages).toHaveLength(81);
    const download = await api.fetch(snapshot.messages[0].content[0].source.value.slice('/agui'.length));
    expect((await download.arrayBuffer()).byteLength).toBe(20 * MB);
  }, 180_000);

  test('80 replays of a run with a 9 MB result are answered at once', async () => {
    reply = [
      { type: 'TOOL_CALL_CHUNK', toolCallId: 'c', toolCallName: 'read', delta: '{}' },
      { type: 'TOOL_CALL_RESULT', toolCallId: 'c', messageId: 'm', content: 'a line\n'.repeat((9 * MB) / 7) },
    ];
    const live = await replica.api.run('remote', { threadId: 'result', runId: 'r', messages: [userMessage('Read')] });
    expect(live.find(({ type }) => type === 'TOOL_CALL_RESULT').content).toContain('This is an excerpt');
    const replay = async () =>
      (await frames(await replica.api.fetch('/threads/result/runs/r/events'))).map(({ event }) => event);
    for (const events of await Promise.all(Array.from({ length: 80 }, replay))) expect(events).toEqual(live);
  });
});
