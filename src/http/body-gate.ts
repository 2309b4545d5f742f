import type { IncomingMessage, ServerResponse } from 'node:http';
import { Injectable, type OnModuleInit } from '@nestjs/common';
import { ApplicationConfig, DiscoveryService, HttpAdapterHost, type AbstractHttpAdapter } from '@nestjs/core';
import { LRUCache } from 'lru-cache';
import { AgentRegistry } from '../agents/agent.registry.js';
import { appTakes, type Layer } from './express-layers.js';
import { keepAsHashTables } from './express-objects.js';
import { ownRoutes, type OwnRoute } from './own-routes.js';

const DEFERRED_TYPE = 'application/x-agui-deferred';
const SENT_TYPE = Symbol('nestjs-agui:sent-type');

type Disguised = IncomingMessage & { [SENT_TYPE]?: string };

interface FastifyRequest {
  raw: IncomingMessage;
  routeOptions: { url?: string };
}

interface Fastify {
  addHook(
    name: 'preParsing',
    hook: (request: FastifyRequest, reply: unknown, payload: unknown, done: () => void) => void,
  ): void;
  addContentTypeParser(
    type: string,
    parse: (request: unknown, payload: unknown, done: (error: null) => void) => void,
  ): void;
}

function disguiseContentType(request: Disguised): void {
  request[SENT_TYPE] = request.headers['content-type'];
  request.headers['content-type'] = DEFERRED_TYPE;
}

/** Undoes the gate's disguise. */
export function restoreContentType(request: Disguised): void {
  if (SENT_TYPE in request) request.headers['content-type'] = request[SENT_TYPE];
}

/**
 * Keeps the app's body parser away from the routes that use `@JsonBody()`, by disguising their content type.
 * Their bodies are then read after the guards and under the module's limit, and the app's routes keep theirs.
 */
@Injectable()
export class BodyGate implements OnModuleInit {
  private routes: OwnRoute[] = [];
  /** Walking Express's stack costs several times what a lookup does, and runs go to a few paths. */
  private readonly verdicts = new LRUCache<string, boolean>({
    max: 500,
    maxSize: 2 ** 16,
    sizeCalculation: (_, key) => key.length,
  });

  constructor(
    host: HttpAdapterHost,
    private readonly discovery: DiscoveryService,
    private readonly application: ApplicationConfig,
    private readonly agents: AgentRegistry,
  ) {
    // Here, because Nest installs its parser before any module's middleware. A test module has no adapter yet.
    if (host.httpAdapter) this.install(host.httpAdapter);
    else host.init$.subscribe(() => host.httpAdapter && this.install(host.httpAdapter));
  }

  onModuleInit(): void {
    this.routes = ownRoutes(this.discovery.getControllers(), this.application);
  }

  private install(adapter: AbstractHttpAdapter): void {
    if (adapter.getType() === 'fastify') return this.installOnFastify(adapter.getInstance<Fastify>());
    const express = adapter.getInstance<{ router: { stack: Layer[] } }>();
    adapter.use((request: IncomingMessage, response: ServerResponse, next: () => void) => {
      if (this.isOwnOnExpress(request, express.router.stack)) {
        keepAsHashTables(request, response);
        disguiseContentType(request);
      }
      next();
    });
  }

  /** Fastify has chosen the route, and run the app's middleware, before it parses. */
  private installOnFastify(fastify: Fastify): void {
    fastify.addHook('preParsing', ({ raw, routeOptions: { url = '' } }, _reply, _payload, done) => {
      if (this.routes.some(({ method, template }) => method === raw.method && template.test(url)))
        disguiseContentType(raw);
      done();
    });
    fastify.addContentTypeParser(DEFERRED_TYPE, (_request, _payload, done) => done(null));
  }

  /** Express parses before it routes. The app's `POST /agui/feedback` looks like a run, and must keep its body. */
  private isOwnOnExpress({ method = '', url = '' }: IncomingMessage, stack: Layer[]): boolean {
    if (method === 'GET') return false;
    const [path] = url.split('?', 1);
    const key = `${stack.length} ${method} ${path}`;
    let isOwn = this.verdicts.get(key);
    if (isOwn === undefined) this.verdicts.set(key, (isOwn = this.leadsToOwnRoute(method, path, stack)));
    return isOwn;
  }

  private leadsToOwnRoute(method: string, path: string, stack: Layer[]): boolean {
    const match = this.routes.find((route) => route.method === method && route.pattern.test(path))?.pattern.exec(path);
    if (!match) return false;
    let otherPath = path;
    for (const [start, end] of match.indices!.slice(1).toReversed() as [number, number][]) {
      // An agent's name stays: middleware that is mounted on it is there for its runs, and passes them on.
      if (!this.agents.has(path.slice(start, end))) otherPath = `${otherPath.slice(0, start)}~${otherPath.slice(end)}`;
    }
    return !appTakes(stack, method, path, otherPath);
  }
}
