import { once } from 'node:events';
import { createServer } from 'node:http';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import fc from 'fast-check';
import { userMessage } from '../support/app.js';
import { frames } from '../support/sse.js';
import { Cluster } from './support/cluster.js';
import type { Replica } from './support/replica.js';

const MB = 2 ** 20;
let reply: Iterable<string>;
const remote = createServer((_, response) => {
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  pipeline(Readable.from(reply), response).catch(() => undefined);
});
let replica: Replica;
let ids = 0;

beforeAll(async () => {
  await once(remote.listen(0, '127.0.0.1'), 'listening');
  const remoteUrl = `http://127.0.0.1:${(remote.address() as any).port}`;
  replica = await new Cluster().start({}, { remoteUrl, heapMegabytes: 512 });
});
afterAll(() => remote.close().closeAllConnections());

const fill = (piece: string, megabytes = 45) => piece.repeat((megabytes * MB) / piece.length);
const input = (fields: string) => `{"threadId":"t${++ids}","runId":"r","protocolVersion":"1.0",${fields}}`;
const data = (event: object) => `data: ${JSON.stringify(event)}\n\n`;
const STARTED = data({ type: 'RUN_STARTED', threadId: 't', runId: 'r' });
const FINISHED = data({ type: 'RUN_FINISHED', threadId: 't', runId: 'r' });

function* endless(first: string, piece: string) {
  const block = fill(piece, 1);
  for (yield first; ;) yield block;
}

/** The refusal's code, or how the run ended. */
async function outcome(response: Response) {
  if (!response.ok) return (await response.json()).code ?? response.status;
  const { type, code } = (await frames(response)).at(-1)!.event;
  return code ?? type;
}

describe('with a 512 MB heap and the default limits', () => {
  test.each<[string, () => string, string]>([
    ['only brackets', () => fill('['), 'limit_exceeded'],
    ['millions of empty arrays', () => `[${fill('[],')}0]`, 'limit_exceeded'],
    ['an unclosed string of escapes', () => `"${fill('\\"')}`, 'invalid_json'],
    ['a string of backslashes', () => input(`"messages":[],"forwardedProps":"${fill('\\\\')}"`), 'RUN_FINISHED'],
    ['900,000 messages that are not messages', () => input(`"messages":[${'0,'.repeat(900_000)}0]`), 'invalid_input'],
    ['400,000 empty tools', () => input(`"messages":[],"tools":[${'{},'.repeat(400_000)}{}]`), 'invalid_input'],
    [
      '300,000 broken parts',
      () => input(`"messages":[{"id":"m","role":"user","content":[${'{"type":"image"},'.repeat(300_000)}{}]}]`),
      'invalid_input',
    ],
    [
      '50,000 new messages',
      () => input(`"messages":${JSON.stringify(Array.from({ length: 50_000 }, () => userMessage('hi')))}`),
      'RUN_FINISHED',
    ],
  ])('a request of %s is answered', async (_, body, expected) => {
    reply = [STARTED, FINISHED];
    expect(await outcome(await replica.api.fetch('/remote', { body: body() }))).toBe(expected);
  });

  test.each<[string, () => Iterable<string>, string]>([
    ['a line without end', () => endless('data: ', 'x'), 'remote_too_large'],
    ['comments without end', () => endless(STARTED, `:${'x'.repeat(1022)}\n`), 'remote_too_large'],
    [
      'an event of millions of arrays',
      () => [`data: {"type":"CUSTOM","name":"n","value":[${fill('[],')}0]}\n\n`],
      'remote_too_large',
    ],
    ['an event of only brackets', () => [`data: ${fill('[')}\n\n`], 'remote_too_large'],
  ])('a remote that sends %s ends its run', async (_, chunks, expected) => {
    reply = chunks();
    expect(await outcome(await replica.api.post('remote'))).toBe(expected);
  });

  test('damaged requests and replies give a refusal or a closed run, never a 5xx', async () => {
    const request = input(
      `"state":{"a":[1]},"messages":${JSON.stringify([userMessage([{ type: 'text', text: 'hi' }], 'm')])}`,
    );
    const events = [
      { type: 'TEXT_MESSAGE_CHUNK', messageId: 'a', delta: 'Hi' },
      { type: 'TOOL_CALL_CHUNK', toolCallId: 'c', toolCallName: 'f', delta: '{}' },
      { type: 'STATE_DELTA', delta: [{ op: 'copy', from: '/a', path: '/a/0' }] },
    ];
    const splice = fc.tuple(
      fc.nat(),
      fc.nat(8),
      fc.constantFrom('', '"', '[', '}', ',', 'null', '\\u0000', '\\ud800', '\n\n', '\r', '1e999'),
    );
    const damaged = (text: string) =>
      fc
        .array(splice, { maxLength: 2 })
        .map((splices) =>
          splices.reduce(
            (result, [at, length, piece]) =>
              result.slice(0, at % result.length) + piece + result.slice((at % result.length) + length),
            text,
          ),
        );
    const property = fc.asyncProperty(
      damaged(request),
      damaged(STARTED + events.map(data).join('') + FINISHED),
      async (body, stream) => {
        reply = [stream];
        const response = await replica.api.fetch('/remote?transcript=full', {
          body: body.replace('"runId":"r', `"runId":"${++ids}`),
        });
        expect(await outcome(response)).toMatch(/^(RUN_FINISHED|remote_\w+|invalid_\w+|unsupported_attachment)$/);
      },
    );
    await fc.assert(property, { seed: 9, numRuns: 300 });
  });
});
