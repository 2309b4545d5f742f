import { AsyncLocalStorage } from 'node:async_hooks';
import { setTimeout } from 'node:timers/promises';
import { jest } from '@jest/globals';
import {
  Catch,
  HttpException,
  Inject,
  Injectable,
  Logger,
  Scope,
  SetMetadata,
  ValidationPipe,
  Controller,
  VersioningType,
} from '@nestjs/common';
import { APP_GUARD, HttpAdapterHost, Reflector, REQUEST } from '@nestjs/core';
import { DocumentBuilder, SwaggerModule } from '@nestjs/swagger';
import { context, metrics, trace } from '@opentelemetry/api';
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks';
import { MeterProvider, MetricReader } from '@opentelemetry/sdk-metrics';
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-base';
import compression from 'compression';
import helmet from 'helmet';
import { AguiAgent, aguiEntities, aguiMigrations, AguiService, AguiTool } from 'nestjs-agui';
import { Database } from 'nestjs-agui/store';
import { JwtAuthoriser } from 'nestjs-agui/jwt';
import { AguiTelemetry } from 'nestjs-agui/opentelemetry';
import { AguiSwagger } from 'nestjs-agui/swagger';
import pg from 'pg';
import { map, timeout } from 'rxjs';
import { DataSource } from 'typeorm';
import { TokenQuota } from '../../examples/docs/usage.js';
import { ReadinessController, ReadinessModule } from '../../examples/docs/operations.js';
import { apiAt, startApp, userMessage, type TestApp } from '../support/app.js';
import { approve } from '../support/bank.js';
import { freshDatabase, query } from '../support/database.js';
import { startIdentityProvider } from '../support/identity-provider.js';
import { aborted, forbidClientWarnings, gate } from '../support/scripted-agent.js';
import { frames, framesOf, take, textOf } from '../support/sse.js';
import { ThrottlerGuard, ThrottlerModule } from '../support/throttler.js';

const APP_TIMEOUT_MS = 3000;
const storage = new AsyncLocalStorage<string>();
const Public = () => SetMetadata('public', true);
Public()(ReadinessController);
let pause: (run: any) => Promise<unknown>;

@Injectable()
class ClosedByDefault {
  constructor(private readonly reflector: Reflector) {}
  canActivate = (execution) =>
    this.reflector.getAllAndOverride('public', [execution.getHandler(), execution.getClass()]) === true;
}

@Catch(HttpException)
class ProblemFilter {
  constructor(private readonly host: HttpAdapterHost) {}
  catch(error: any, host: any) {
    this.host.httpAdapter.reply(
      host.switchToHttp().getResponse(),
      { problem: error.getResponse().code },
      error.getStatus(),
    );
  }
}

@Injectable({ scope: Scope.REQUEST })
class RequestInfo {
  constructor(@Inject(REQUEST) private readonly request: any) {}
  describe = () => `${this.request.user.tenant} ${this.request.headers['x-trace']} ${storage.getStore()}`;
}

@AguiAgent({ name: 'clerk' })
class Clerk {
  constructor(private readonly info: RequestInfo) {}

  @AguiTool({ description: 'Who asks', needsApproval: (_, run) => run.text === 'carefully' })
  whoami() {
    trace.getTracer('app').startSpan('query').end();
    return this.info.describe();
  }

  async *run(run, { beforeModelCall, addUsage }) {
    await beforeModelCall();
    addUsage({ provider: 'p', model: 'm', inputTokens: run.text === 'expensive' ? 1e6 : 3, outputTokens: 4 });
    await pause(run);
    const last = run.messages.at(-1);
    const result = last.role === 'tool' ? last : await run.callTool('whoami');
    if (result.status === 'deferred') return;
    yield `${this.info.describe()}, ${result.content}`;
  }
}

const spans = new InMemorySpanExporter();
const reader = new (class extends MetricReader {
  async onForceFlush() {}
  async onShutdown() {}
})();
context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(spans)] }));
metrics.setGlobalMeterProvider(new MeterProvider({ readers: [reader] }));

describe.each(['express', 'fastify'])('in an %s app with opinions', (platform) => {
  let app: TestApp;
  let api: ReturnType<typeof apiAt>;
  let identity: Awaited<ReturnType<typeof startIdentityProvider>>;
  let dataSource: DataSource | undefined;
  let alice: { user: string; headers: Record<string, string> };
  const as = async (sub: string, org: string, traceId = 'x') => ({
    user: await identity.sign({ sub, org }),
    headers: { 'x-trace': traceId },
  });

  beforeAll(async () => {
    identity = await startIdentityProvider();
    const database = freshDatabase();
    if (database.url) {
      await query(database, `CREATE SCHEMA ${database.schema}`);
      dataSource = new DataSource({
        type: 'postgres',
        driver: pg,
        url: database.url,
        schema: database.schema,
        entities: aguiEntities,
        migrations: aguiMigrations,
      });
      await (await dataSource.initialize()).runMigrations();
    }
    app = await startApp({
      fastify: platform === 'fastify',
      database: dataSource ? { dataSource } : database,
      imports: [
        ReadinessModule,
        ThrottlerModule.forRoot([
          {
            ttl: 60_000,
            getTracker: (request) => String(request.headers['x-trace']),
            limit: (execution) => (execution.getArgByIndex(0).headers['x-trace'] === 'flood' ? 0 : 1000),
          },
        ]),
      ],
      providers: [Clerk, RequestInfo, { provide: APP_GUARD, useClass: ClosedByDefault }],
      options: {
        authoriser: new JwtAuthoriser({ issuer: identity.issuer, audience: 'api', claims: { tenant: 'org' } }),
        guards: [ThrottlerGuard],
        controllerDecorators: [Public(), AguiSwagger(), Controller({ path: 'agui', version: '2' })],
        interceptors: [AguiTelemetry, TokenQuota],
      },
      configure: (nest) => {
        nest.setGlobalPrefix('api').enableVersioning({ type: VersioningType.URI, defaultVersion: '1' });
        nest.enableCors({ origin: 'https://app.example.com' });
        nest.use(helmet());
        nest.use((request, _, next) => storage.run(request.headers['x-trace'], next));
        if (platform === 'express') nest.use(compression());
        nest.useGlobalPipes(
          new ValidationPipe({
            whitelist: true,
            forbidNonWhitelisted: true,
            transform: true,
            validateCustomDecorators: true,
          }),
        );
        nest.useGlobalFilters(new ProblemFilter(nest.get(HttpAdapterHost)));
        nest.useGlobalInterceptors({
          intercept: (execution, next) => {
            const limitMs = execution.getArgByIndex(0).headers['x-trace'] === 'patient' ? APP_TIMEOUT_MS : 60_000;
            return next.handle().pipe(
              timeout(limitMs),
              map((data) => ({ data })),
            );
          },
        });
      },
    });
    api = apiAt(`${app.origin}/api/v2/agui`);
    alice = await as('alice', 'acme');
  });
  afterAll(async () => {
    await app.close();
    await dataSource?.destroy();
    identity.close();
  });
  beforeEach(() => void (pause = async () => undefined));
  forbidClientWarnings();

  test('a client chats and approves, and the resume runs in its own request', async () => {
    const client = api.client('clerk', alice);
    client.headers['x-trace'] = 'first';
    client.addMessage(userMessage('carefully'));
    await client.runAgent({ forwardedProps: { large: 'x'.repeat(2_000_000) } });
    client.headers['x-trace'] = 'second';
    await client.runAgent({ resume: [approve(client.pendingInterrupts[0])] });
    expect(client.messages.at(-1)!.content).toBe('acme second second, acme second second');
    expect((await api.json(`/threads/${client.threadId}?limit=50`, alice)).messages).toEqual(client.messages);
    expect(
      await api.json(`/threads/${client.threadId}`, { ...alice, method: 'PATCH', body: { title: 'New' } }),
    ).toMatchObject({ title: 'New' });
  });

  test("a stream has the app's headers, outlasts its timeout, and can be rejoined and stopped", async () => {
    pause = aborted;
    const response = await api.post(
      'clerk',
      { threadId: 'long', runId: 'r', messages: [userMessage('hi')] },
      { ...alice, headers: { 'x-trace': 'patient', origin: 'https://app.example.com' } },
    );
    expect(Object.fromEntries(response.headers)).toMatchObject({
      'access-control-allow-origin': 'https://app.example.com',
      'x-content-type-options': 'nosniff',
    });
    const rejoined = await api.fetch('/threads/long/runs/r/events', alice);
    await setTimeout(APP_TIMEOUT_MS + 100);
    expect(await api.json('/threads/long/runs/r/stop', { ...alice, method: 'POST' })).toEqual({ stopped: true });
    const original = await frames(response);
    expect(original.at(-1)!.event.outcome).toEqual({ type: 'cancelled' });
    expect(await frames(rejoined)).toEqual(original);
  });

  test("refusals go through the app's filter: no token and the throttler", async () => {
    expect(await api.json('/agents', { user: null })).toEqual({ problem: 'unauthorized' });
    expect((await api.fetch('/agents', await as('alice', 'acme', 'flood'))).status).toBe(429);
  });

  test("the quota is counted for the app's own user", async () => {
    const spender = await as('spender', 'acme');
    await api.run('clerk', { messages: [userMessage('expensive')] }, spender);
    expect((await api.run('clerk', { messages: [userMessage('more')] }, spender)).at(-1).code).toBe('quota_exceeded');
  });

  test('200 overlapping runs of different tenants each see only their own request, and shared writes see none', async () => {
    const { sql } = app.nest.get(Database);
    const stores = new Set<unknown>();
    const execute = sql.query.bind(sql);
    sql.query = (text: string, values: unknown[]) => (
      text.includes('INSERT') && stores.add(storage.getStore()),
      execute(text, values)
    );
    const everyone = gate();
    let arrived = 0;
    pause = () => (++arrived === 200 && everyone.open(), everyone.opened);
    const ids = Array.from({ length: 200 }, (_, index) => index);
    const texts = await Promise.all(
      ids.map(async (id) =>
        textOf(
          await api.run(
            'clerk',
            { threadId: 'same', messages: [userMessage('hi')] },
            await as('u', `org${id}`, `t${id}`),
          ),
        ),
      ),
    );
    expect(texts).toEqual(ids.map((id) => `org${id} t${id} t${id}, org${id} t${id} t${id}`));
    expect([...stores]).toEqual([undefined]);
  });

  test('spans, metrics and log lines name the run and hold no content', async () => {
    spans.reset();
    jest.spyOn(Logger, 'isLevelEnabled').mockReturnValue(true);
    const debug = jest.spyOn(Logger.prototype, 'debug');
    await api.run('clerk', { threadId: 'seen', runId: 'r', messages: [userMessage('PRIVATE')] }, alice);
    const [inner, tool, run] = spans.getFinishedSpans();
    expect([inner.name, tool.name, run.name]).toEqual(['query', 'execute_tool whoami', 'invoke_agent clerk']);
    expect([inner, tool].map((span) => span.parentSpanContext?.spanId)).toEqual(
      [tool, run].map((span) => span.spanContext().spanId),
    );
    expect(run.attributes).toMatchObject({
      'gen_ai.conversation.id': 'seen',
      'gen_ai.usage.input_tokens': 3,
      'agui.run.outcome': 'success',
    });
    const collected = (await reader.collect()).resourceMetrics.scopeMetrics[0].metrics;
    expect(collected.map(({ descriptor }) => descriptor.name)).toEqual([
      'gen_ai.client.operation.duration',
      'gen_ai.client.token.usage',
    ]);
    expect(debug.mock.calls).toEqual([
      [expect.stringContaining('{"agent":"clerk","run":"r","thread":"seen","tenant":"acme"}')],
    ]);
    expect(JSON.stringify([tool.attributes, run.attributes, collected, debug.mock.calls])).not.toMatch(/PRIVATE|alice/);
    debug.mockRestore();
  });

  test('Swagger shows every route with its body and answer', () => {
    const { paths } = SwaggerModule.createDocument(app.nest, new DocumentBuilder().addBearerAuth().build());
    const operations = Object.entries(paths).flatMap(([path, methods]) =>
      path.startsWith('/api/v2/agui') ? Object.values(methods) : [],
    );
    expect(operations).toHaveLength(16);
    for (const operation of operations)
      expect(operation).toMatchObject({ summary: expect.any(String), tags: expect.arrayContaining(['AG-UI']) });
    expect(paths['/api/v2/agui/{agent}'].post).toMatchObject({
      requestBody: { content: { 'application/json': { schema: { required: ['threadId', 'runId', 'messages'] } } } },
      responses: { 200: { content: { 'text/event-stream': {} } } },
    });
  });

  test('the health check is up until a shutdown, which cancels the runs that outlast its grace period', async () => {
    const ready = () => fetch(`${app.origin}/api/v1/ready`);
    expect((await (await ready()).json()).data.info.agui).toMatchObject({ status: 'up', database: true });
    pause = aborted;
    const stream = framesOf(await api.post('clerk', { messages: [userMessage('hi')] }, alice));
    const agui = app.nest.get(AguiService);
    const closing = app.close();
    expect((await take(stream)).at(-1)!.event.outcome).toEqual({ type: 'cancelled' });
    await closing;
    expect(await agui.health()).toMatchObject({ draining: true, activeRuns: 0 });
  });
});
