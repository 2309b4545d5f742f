import type { IncomingMessage } from 'node:http';
import { Injectable, RequestMethod, type OnModuleInit } from '@nestjs/common';
import {
  ApplicationConfig,
  DiscoveryService,
  HttpAdapterHost,
  MetadataScanner,
  type AbstractHttpAdapter,
} from '@nestjs/core';

export const READS_BODY = 'agui:reads-body';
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
  private routes: { method: string; path: RegExp }[] = [];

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
    const read = <T>(key: string, target: object): T => Reflect.getMetadata(key, target) as T;
    const paths = (target: object): string[] => [read<string | string[]>('path', target) ?? ''].flat();
    this.routes = this.discovery.getControllers().flatMap(({ metatype, host }) => {
      const prototype = metatype?.prototype as Record<string, object>;
      const names = new MetadataScanner()
        .getAllMethodNames(prototype)
        .filter((name) => Reflect.hasMetadata(READS_BODY, prototype, name));
      const mounts = Reflect.getMetadataKeys(host!.metatype).filter((key) => String(key).startsWith('__module_path__'));
      const mount = mounts.length ? read<string>(mounts.at(-1) as string, host!.metatype) : '';
      return names.flatMap((name) => {
        const method = RequestMethod[read<RequestMethod>('method', prototype[name])];
        const full = paths(metatype!).flatMap((base) =>
          paths(prototype[name]).map((path) => `${mount}/${base}/${path}`),
        );
        return full.map((path) => ({ method, path: this.pattern(path) }));
      });
    });
  }

  private pattern(path: string): RegExp {
    const source = (route: string): string =>
      route
        .split('/')
        .map((segment) => segment && (segment.startsWith(':') ? '/[^/?]+' : `/${segment.replace(/\W/g, '\\$&')}`))
        .join('');
    const versioning = this.application.getVersioning() as { prefix?: string | false } | undefined;
    const version = versioning ? `(/${versioning.prefix === false ? '' : (versioning.prefix ?? 'v')}[^/?]+)?` : '';
    return new RegExp(`^(${source(this.application.getGlobalPrefix())})?${version}${source(path)}/?(\\?|$)`, 'i');
  }

  private install(adapter: AbstractHttpAdapter): void {
    const disguise = (request: IncomingMessage, next: () => void): void => {
      if (this.routes.some(({ method, path }) => method === request.method && path.test(request.url!))) {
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
