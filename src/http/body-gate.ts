import type { IncomingMessage } from 'node:http';
import { Injectable, type OnModuleInit } from '@nestjs/common';
import { ApplicationConfig, DiscoveryService, HttpAdapterHost, type AbstractHttpAdapter } from '@nestjs/core';
import { ownRouteMatcher } from './own-routes.js';

const DEFERRED_TYPE = 'application/x-agui-deferred';
const sentTypes = new WeakMap<IncomingMessage, string | undefined>();

interface Fastify {
  addHook(name: 'onRequest', hook: (request: { raw: IncomingMessage }, reply: unknown, done: () => void) => void): void;
  addContentTypeParser(
    type: string,
    parse: (request: unknown, payload: unknown, done: (error: null) => void) => void,
  ): void;
}

/** Undoes the gate's disguise. */
export function restoreContentType(request: IncomingMessage): void {
  if (sentTypes.has(request)) request.headers['content-type'] = sentTypes.get(request);
}

/**
 * Keeps the app's body parser away from the routes that use `@JsonBody()`, by disguising their content type.
 * Their bodies are then read after the guards and under the module's limit, and the app's routes keep theirs.
 */
@Injectable()
export class BodyGate implements OnModuleInit {
  private isOwn?: ReturnType<typeof ownRouteMatcher>;

  constructor(
    host: HttpAdapterHost,
    private readonly discovery: DiscoveryService,
    private readonly application: ApplicationConfig,
  ) {
    // Here, because Nest installs its parser before any module's middleware. A test module has no adapter yet.
    if (host.httpAdapter) this.install(host.httpAdapter);
    else host.init$.subscribe(() => host.httpAdapter && this.install(host.httpAdapter));
  }

  onModuleInit(): void {
    this.isOwn = ownRouteMatcher(this.discovery.getControllers(), this.application);
  }

  private install(adapter: AbstractHttpAdapter): void {
    const disguise = (request: IncomingMessage, next: () => void): void => {
      if (this.isOwn?.(request.method, request.url)) {
        sentTypes.set(request, request.headers['content-type']);
        request.headers['content-type'] = DEFERRED_TYPE;
      }
      next();
    };
    if (adapter.getType() !== 'fastify')
      return void adapter.use((request: IncomingMessage, _: unknown, next: () => void) => disguise(request, next));
    const fastify = adapter.getInstance<Fastify>();
    fastify.addHook('onRequest', (request, _, done) => disguise(request.raw, done));
    fastify.addContentTypeParser(DEFERRED_TYPE, (_request, _payload, done) => done(null));
  }
}
