import { parseProtoStream, runHttpRequest } from '@ag-ui/client';
import { AgentCapabilitiesSchema } from '@ag-ui/core/schemas';
import { Body, Controller, Post } from '@nestjs/common';
import compression from 'compression';
import fc from 'fast-check';
import { AguiAgent } from 'nestjs-agui';
import { lastValueFrom, toArray } from 'rxjs';
import { startApp, userMessage, type TestApp } from '../support/app.js';
import { aborted, contents, scriptedAgent } from '../support/scripted-agent.js';
import { frames, framesOf, take, textOf } from '../support/sse.js';

const agent = scriptedAgent({ description: 'Helps' });
const unexposed = scriptedAgent({ name: 'unexposed' });

@AguiAgent({ name: 'admin' })
class AdminAgent {
  canAccess = (user) => user.id === 'root';
  run() {
    return 'Hello';
  }
}

class BatchAdapter {
  framework = 'Batchwork';
  capabilities = { transport: { streaming: false } };
  stream = () => [];
}

@AguiAgent({ name: 'batch', adapter: BatchAdapter })
class BatchAgent {
  create() {}
}

@Controller('own')
class OwnController {
  @Post()
  echo(@Body() body: unknown) {
    return body;
  }
}

const valid = { threadId: 't', runId: 'r', protocolVersion: '1.0', messages: [userMessage('hi')] };
const withPart = (part: object) => ({ ...valid, messages: [userMessage([part])] });
const inline = (type: string, value = 'AAAA') => ({ type, source: { type: 'data', mimeType: `${type}/x`, value } });

describe.each(['express', 'fastify'])('on %s', (platform) => {
  let app: TestApp;
  beforeAll(async () => {
    app = await startApp({
      providers: [agent.provider, unexposed.provider, AdminAgent, BatchAgent],
      controllers: [OwnController],
      fastify: platform === 'fastify',
      configure: (nest) => platform === 'express' && nest.use(compression()),
      options: {
        agents: ['agent', 'admin', 'batch'],
        defaultAgent: 'agent',
        prefix: '/agui/',
        limits: { bodyBytes: 3_000_000, stateBytes: 1000, jsonValues: 10_000, activeRuns: 2, runMs: 1500 },
        timing: { heartbeatMs: 100 },
      },
    });
  });
  afterAll(() => app.close());
  beforeEach(agent.reset);

  test.each([null, 'invalid'])('the token %s gets 401 before the body is parsed', async (user) => {
    const response = await app.fetch('/agent', { user, body: '{broken' });
    expect(await response.json()).toMatchObject({ statusCode: 401, code: 'unauthorized' });
    expect(response.headers.get('www-authenticate')).toBe('Bearer');
    expect((await app.fetch('/agents', { user })).status).toBe(401);
  });

  test('hidden, unexposed and unknown agents look the same', async () => {
    expect(await app.json('/agents')).toEqual({ agents: ['agent'] });
    expect(await app.json('/agents', { user: null, headers: { authorization: 'bearer   root' } })).toEqual({
      agents: ['agent', 'admin'],
    });
    for (const name of ['admin', 'unexposed', 'unknown']) {
      const expected = {
        statusCode: 404,
        error: 'Not Found',
        code: 'agent_not_found',
        message: 'There is no such agent.',
      };
      expect(await app.json(`/${name}`, { body: valid })).toEqual(expected);
      expect(await app.json(`/agents/${name}/capabilities`)).toEqual(expected);
    }
  });

  test('an adapter that cannot stream gets a 400 that names its framework', async () => {
    expect(await app.json('/batch', { body: valid })).toMatchObject({
      statusCode: 400,
      code: 'streaming_unsupported',
      message: expect.stringContaining('Batchwork'),
    });
  });

  test('capabilities follow the options', async () => {
    expect(AgentCapabilitiesSchema.parse(await app.json('/agents/agent/capabilities'))).toMatchObject({
      identity: { name: 'agent', description: 'Helps' },
      tools: { items: [], clientProvided: false },
      execution: { maxExecutionTime: 1500 },
    });
  });

  test.each<[string, unknown, number, string, string]>([
    ['malformed JSON', '{"threadId":', 400, 'invalid_json', 'body'],
    ['bytes that are not UTF-8', new Uint8Array([34, 0xe9, 34]), 400, 'invalid_json', 'UTF-8'],
    ['an array', [], 400, 'invalid_input', 'body'],
    ['an empty body', '', 400, 'invalid_input', 'body'],
    ['no threadId', { ...valid, threadId: undefined }, 400, 'invalid_input', 'threadId'],
    ['an empty runId', { ...valid, runId: '' }, 400, 'invalid_input', 'runId'],
    ['a NUL in an id', { ...valid, threadId: 'a\0' }, 400, 'invalid_input', 'threadId'],
    ['a long id', { ...valid, threadId: 'x'.repeat(257) }, 413, 'limit_exceeded', 'limits.idLength'],
    ['a newer major version', { ...valid, protocolVersion: '2.0' }, 400, 'invalid_input', 'protocolVersion'],
    ['content of a wrong type', { ...valid, messages: [userMessage(5)] }, 400, 'invalid_input', 'messages[0].content'],
    ['a part without its text', withPart({ type: 'text' }), 400, 'invalid_input', 'messages[0].content[0].text'],
    [
      'an unknown role',
      { ...valid, messages: [{ id: 'm', role: 'human', content: 'hi' }] },
      400,
      'invalid_input',
      'messages[0].role',
    ],
    [
      'only an assistant message',
      { ...valid, messages: [{ id: 'm', role: 'assistant', content: 'hi' }] },
      400,
      'invalid_input',
      'messages',
    ],
    ['audio', withPart(inline('audio')), 400, 'unsupported_attachment', 'messages[0].content[0]'],
    ['video', withPart(inline('video')), 400, 'unsupported_attachment', 'video'],
    ['an unknown part', withPart({ type: 'hologram' }), 400, 'unsupported_attachment', 'messages[0].content'],
    [
      'a URL passed off as data',
      withPart(inline('image', 'http://localhost/a.png')),
      400,
      'unsupported_attachment',
      'base64',
    ],
    [
      'a file URL',
      withPart({ type: 'image', source: { type: 'url', value: 'file:///a.png' } }),
      400,
      'unsupported_attachment',
      'http',
    ],
    [
      'a file handle',
      withPart({ type: 'document', source: { type: 'file', value: 'file-1' } }),
      400,
      'unsupported_attachment',
      'fileHandles',
    ],
    [
      'an oversized body',
      { ...valid, forwardedProps: 'x'.repeat(3_000_000) },
      413,
      'limit_exceeded',
      'limits.bodyBytes',
    ],
    ['a body that is too deep', '['.repeat(2_000_000), 413, 'limit_exceeded', 'limits.jsonDepth'],
    [
      'too many values',
      { ...valid, forwardedProps: Array.from({ length: 10_000 }, () => 0) },
      413,
      'limit_exceeded',
      'limits.jsonValues',
    ],
    ['an oversized state', { ...valid, state: { a: 'x'.repeat(1000) } }, 413, 'limit_exceeded', 'limits.stateBytes'],
    [
      'an unknown interrupt',
      { ...valid, messages: [], resume: [{ interruptId: 'i', status: 'resolved' }] },
      400,
      'unknown_interrupt',
      'resume[0]',
    ],
  ])('%s is refused by name, and stores nothing', async (_, body, statusCode, code, named) => {
    expect(await app.json('/agent', { body, user: 'careless' })).toMatchObject({
      statusCode,
      code,
      message: expect.stringContaining(named),
    });
    expect(await app.json('/threads', { user: 'careless' })).toEqual({ threads: [] });
  });

  test('a body must be declared as JSON', async () => {
    expect(await app.json('/agent', { body: valid, headers: { 'content-type': 'text/plain' } })).toMatchObject({
      statusCode: 415,
      code: 'unsupported_media_type',
    });
  });

  test('input as people send it gives the same result', async () => {
    const nulls = {
      tools: null,
      context: null,
      state: null,
      resume: null,
      forwardedProps: null,
      parentRunId: null,
      extra: 1,
    };
    const messages = [
      { id: 'old', role: 'future', content: 1 },
      { ...userMessage('[é"\\'), name: null, extra: 1 },
    ];
    const body = `\ufeff${JSON.stringify({ ...valid, ...nulls, messages }, null, 2).replaceAll('\n', '\r\n')}\r\n`;
    const response = await app.fetch('', { body, headers: { 'content-type': 'Application/JSON; charset=UTF-8' } });
    expect([response.status, textOf(await frames(response))]).toEqual([200, 're: [é"\\']);
  });

  test('only the last user message can get a request refused', async () => {
    await app.run('agent', { messages: [userMessage([inline('audio')]), userMessage('a'), userMessage('b')] });
    expect(contents(agent.seen[0])).toEqual(['a', 'b']);
  });

  test('a data URL and wrapped base64 become plain inline data', async () => {
    const content = [
      { type: 'image', source: { type: 'url', value: 'data:Image/X;base64,AAAA' } },
      inline('image', 'AA\r\nAA'),
    ];
    await app.run('agent', { messages: [userMessage(content)] });
    expect(agent.seen[0][0].content).toEqual([inline('image'), inline('image')]);
  });

  test("the module's body limit leaves the app's own in place", async () => {
    const large = 'x'.repeat(2_000_000);
    expect((await app.run('agent', { messages: [userMessage('hi')], forwardedProps: large })).at(-1).type).toBe(
      'RUN_FINISHED',
    );
    const own = (body: object) =>
      fetch(`${app.origin}/own`, {
        method: 'POST',
        headers: { 'content-type': 'application/json' },
        body: JSON.stringify(body),
      });
    expect(await (await own({ a: 1 })).json()).toEqual({ a: 1 });
    expect(
      await own({ large }).then(
        ({ status }) => status,
        () => 413,
      ),
    ).toBe(413);
  });

  test('events arrive at once, comments fill the silence, and the time limit cancels the run', async () => {
    agent.script = aborted;
    const response = await app.post('agent', {}, { headers: { 'accept-encoding': 'gzip', accept: '*/*' } });
    expect(response.headers.get('content-encoding')).toBeNull();
    expect(await response.text()).toMatch(
      /^id: 1\ndata: \{"type":"RUN_STARTED".*\n\n(:\n\n)+id: 2\ndata: .*"cancelled".*\n\n$/,
    );
  });

  test('protobuf is used when Accept names it, and keeps a split surrogate pair', async () => {
    agent.script = () => ['a\ud83d', '\ude00'];
    const response = () => app.post('agent', {}, { headers: { accept: 'application/vnd.ag-ui.event+proto' } });
    expect(textOf(await lastValueFrom(parseProtoStream(runHttpRequest(response)).pipe(toArray())))).toBe('a😀');
  });

  test('a user has a limited number of active runs', async () => {
    agent.script = aborted;
    const as = { user: 'busy' };
    const open = [framesOf(await app.post('agent', {}, as)), framesOf(await app.post('agent', {}, as))];
    expect(await (await app.post('agent', {}, as)).json()).toMatchObject({ statusCode: 429, code: 'too_many_runs' });
    await Promise.all(open.map((stream) => take(stream)));
    agent.reset();
    expect((await app.run('agent', {}, as)).at(-1).type).toBe('RUN_FINISHED');
  });

  test('an agent cannot grow the state past its limit', async () => {
    agent.script = (run) => run.state.update({ a: 'x'.repeat(1000) });
    expect((await app.run('agent')).at(-1)).toMatchObject({ type: 'RUN_ERROR', code: 'limit_exceeded' });
  });

  test('no damaged body gives a 5xx or an unfinished stream', async () => {
    const call = { id: 'c', type: 'function', function: { name: 'f', arguments: '{}' } };
    const rich = {
      ...valid,
      state: { a: [1] },
      tools: [{ name: 'f', description: '', parameters: {} }],
      context: [{ description: 'd', value: 'v' }],
      resume: [{ interruptId: 'i', status: 'resolved', payload: {} }],
      messages: [
        { id: 'a', role: 'assistant', toolCalls: [call] },
        { id: 't', role: 'tool', toolCallId: 'c', content: '' },
        userMessage([{ type: 'text', text: 'x' }, inline('image')], 'u'),
      ],
    };
    const junk = fc.oneof(
      fc.jsonValue({ maxDepth: 2 }),
      fc.string({ unit: 'binary' }),
      fc.constantFrom(undefined, '\0', '\ud800', '__proto__', 'binary'),
    );
    const property = fc.asyncProperty(
      fc.array(fc.tuple(fc.nat(45), junk), { minLength: 1, maxLength: 3 }),
      async (damage) => {
        let visited = 0;
        const replacements = new Map(damage);
        const body =
          JSON.stringify(rich, (_, value) => (replacements.has(++visited) ? replacements.get(visited) : value)) ?? '';
        const response = await app.fetch('/agent', { body, user: 'fuzz' });
        if (response.ok) expect((await frames(response)).at(-1)!.event.type).toBe('RUN_FINISHED');
        else
          expect(await response.json()).toMatchObject({
            statusCode: response.status === 413 ? 413 : 400,
            code: expect.any(String),
          });
      },
    );
    await fc.assert(property, { seed: 2, numRuns: 300 });
  });
});
