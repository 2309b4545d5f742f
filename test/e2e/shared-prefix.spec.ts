import { All, Body, Controller, Module, Patch, Post } from '@nestjs/common';
import express from 'express';
import { startApp, userMessage, type TestApp } from '../support/app.js';
import { scriptedAgent } from '../support/scripted-agent.js';
import { textOf } from '../support/sse.js';

const echo = scriptedAgent();
echo.script = ({ text }) => String(text.length);
const body = { sent: true };
const pass = (_request, _response, next) => next();
const answer = (request, response) =>
  response.setHeader('content-type', 'application/json').end(JSON.stringify(request.body));

@Controller()
class Hooks {
  @All('agui/webhook') all(@Body() sent) {
    return sent;
  }
  @Post('agui/hook-:id') partial(@Body() sent) {
    return sent;
  }
  @Patch('agui/threads/batch-:id') batch(@Body() sent) {
    return sent;
  }
}

@Module({})
class MiddlewareModule {
  configure(consumer) {
    consumer.apply(pass).forRoutes('*path');
    consumer.apply(express.json(), answer).forRoutes('agui/middleware');
  }
}

describe.each(['express', 'fastify'])("on %s, under the module's prefix", (platform) => {
  const fastify = platform === 'fastify';
  let app: TestApp;
  beforeAll(async () => {
    app = await startApp({
      fastify,
      providers: [echo.provider],
      controllers: [Hooks],
      imports: [MiddlewareModule],
      configure(nest) {
        nest.use('/agui/agent', pass);
        nest.use('/agui/mounted', express.json());
        nest.use('/agui/mounted', answer);
        const server = nest.getHttpAdapter().getInstance();
        if (fastify) server.post('/agui/native', async (request) => request.body);
        else nest.use('/agui', express.json(), express.Router().post('/native', answer));
      },
    });
  });
  afterAll(() => app.close());

  test.each([
    ['POST', '/webhook?x=1'],
    ['POST', '/hook-7'],
    ['PATCH', '/threads/batch-7'],
    ['POST', '/middleware'],
    ['POST', '/mounted'],
    ['POST', '/native'],
  ])("the app's %s %s gets its body", async (method, path) =>
    expect(await (await app.fetch(path, { method, body })).text()).toBe(JSON.stringify(body)),
  );

  test("a run keeps the module's limit, and no body is read before the guards", async () => {
    expect(textOf(await app.run('agent', { messages: [userMessage('x'.repeat(2_000_000))] }))).toBe('2000000');
    for (const path of ['/agent', '/unknown'])
      expect((await app.fetch(path, { user: null, body: '{' })).status).toBe(401);
  });
});

test("a parser that takes every type leaves runs working, and the app's wildcard route gets its body", async () => {
  @Controller()
  class Proxy {
    @Patch('agui/*rest') any(@Body() sent: Buffer) {
      return sent.toString();
    }
  }
  const configure = (nest) => nest.use(express.raw({ type: '*/*' }));
  const app = await startApp({ providers: [echo.provider], controllers: [Proxy], configure });
  try {
    expect(await app.json('/threads/t', { method: 'PATCH', body })).toEqual(body);
    expect(textOf(await app.run('agent', { messages: [userMessage('four')] }))).toBe('4');
    expect((await app.post('agent', {}, { headers: { 'content-type': 'text/plain' } })).status).toBe(415);
  } finally {
    await app.close();
  }
});
