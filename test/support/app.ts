import 'reflect-metadata';
import { randomUUID } from 'node:crypto';
import { HttpAgent } from '@ag-ui/client';
import { Module, type INestApplication, type ModuleMetadata } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { AguiModule, type AguiModuleOptions } from 'nestjs-agui';
import { freshDatabase, type TestDatabase } from './database.js';
import { frames } from './sse.js';

export interface AppSetup extends Pick<ModuleMetadata, 'providers' | 'imports' | 'controllers'> {
  options?: AguiModuleOptions;
  database?: TestDatabase;
  fastify?: boolean;
  configure?(app: INestApplication): unknown;
}

interface Call {
  /** `null` sends no token. */
  user?: string | null;
  method?: string;
  body?: unknown;
  headers?: Record<string, string>;
  signal?: AbortSignal;
  query?: string | Record<string, string>;
}

/** The token is the user's id, or `tenant/id`. */
export const tokenAuthoriser = {
  authorise(token: string) {
    const [id, tenant] = token.split('/').reverse();
    return token === 'invalid' ? null : { id, tenant };
  },
};

export const userMessage = (content: any, id: string = randomUUID()) => ({ id, role: 'user' as const, content });

const withQuery = (path: string, query: Call['query']) =>
  query ? `${path}?${new URLSearchParams(query).toString()}` : path;

/** Calls to the module's routes at `url`. */
export function apiAt(url: string) {
  const call = (path: string, { user = 'alice', method, body, headers, signal, query }: Call = {}) =>
    fetch(withQuery(url + path, query), {
      method: method ?? (body === undefined ? 'GET' : 'POST'),
      body:
        body === undefined || typeof body === 'string' || body instanceof Uint8Array
          ? (body as any)
          : JSON.stringify(body),
      headers: {
        ...(user !== null && { authorization: `Bearer ${user}` }),
        ...(body !== undefined && { 'content-type': 'application/json' }),
        ...headers,
      },
      signal,
    });
  const post = (agent: string, input: object = {}, options: Call = {}) =>
    call(`/${agent}`, {
      ...options,
      body: { threadId: randomUUID(), runId: randomUUID(), protocolVersion: '1.0', messages: [], ...input },
    });
  return {
    url,
    fetch: call,
    post,
    json: async (path: string, options?: Call): Promise<any> => (await call(path, options)).json(),
    run: async (agent: string, input?: object, options?: Call) =>
      (await frames(await post(agent, input, options))).map(({ event }) => event),
    client: (
      agent: string,
      { user = 'alice', threadId, query }: { user?: string; threadId?: string; query?: Call['query'] } = {},
    ) =>
      new HttpAgent({
        url: withQuery(`${url}/${agent}`, query),
        threadId,
        headers: { authorization: `Bearer ${user}` },
      }),
  };
}

export async function startApp({
  options,
  database = freshDatabase(),
  fastify,
  configure,
  ...metadata
}: AppSetup = {}) {
  const agui = AguiModule.forRoot({
    ...(!options?.user && { authoriser: tokenAuthoriser }),
    database,
    shutdown: { graceMs: 200 },
    ...options,
  });
  @Module({ ...metadata, imports: [agui, ...(metadata.imports ?? [])] })
  class TestModule {}

  const settings = {
    logger: process.env.AGUI_TEST_LOG ? undefined : (false as const),
    abortOnError: false,
    forceCloseConnections: true,
  };
  const nest: INestApplication = fastify
    ? await NestFactory.create(
        TestModule,
        new (await import('@nestjs/platform-fastify')).FastifyAdapter({ forceCloseConnections: true }),
        settings,
      )
    : await NestFactory.create(TestModule, settings);
  try {
    await configure?.(nest);
    await nest.listen(0, '127.0.0.1');
  } catch (error) {
    await nest.close();
    throw error;
  }
  const origin = `http://127.0.0.1:${nest.getHttpServer().address().port}`;
  let closing: Promise<void> | undefined;
  return { ...apiAt(`${origin}/agui`), origin, nest, database, close: () => (closing ??= nest.close()) };
}

export type TestApp = Awaited<ReturnType<typeof startApp>>;
