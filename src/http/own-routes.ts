import { RequestMethod } from '@nestjs/common';
import { MetadataScanner, type ApplicationConfig, type DiscoveryService } from '@nestjs/core';

export const READS_BODY = 'agui:reads-body';

/** Keeps the app's body parser away from a route. */
export function markReadsBody(target: object, key: string | symbol): void {
  Reflect.defineMetadata(READS_BODY, true, target, key);
  // Also on the method, from where Nest copies it to the route's handler.
  Reflect.defineMetadata(READS_BODY, true, Reflect.get(target, key) as object);
}

/** A route that reads its own body. */
export interface OwnRoute {
  method: string;
  /** Matches a request's path, and captures its parameters. */
  pattern: RegExp;
  /** Matches the path that the route is registered with, such as `/api/agui/:agent`. */
  template: RegExp;
}

type Controller = ReturnType<DiscoveryService['getControllers']>[number];

/** Those with the fewest parameters come first, since they describe a request best. */
export function ownRoutes(controllers: Controller[], application: ApplicationConfig): OwnRoute[] {
  return controllers
    .flatMap(routesOf)
    .sort((a, b) => a.path.split(':').length - b.path.split(':').length)
    .map(({ method, path }) => ({
      method,
      pattern: patternOf(path, application, '([^/]+)'),
      template: patternOf(path, application, ':\\w+'),
    }));
}

function routesOf({ metatype, host }: Controller): { method: string; path: string }[] {
  const read = <T>(key: unknown, target: object): T | undefined => Reflect.getMetadata(key, target) as T | undefined;
  const paths = (target: object): string[] => [read<string | string[]>('path', target) ?? []].flat();
  const prototype = metatype!.prototype as Record<string, object>;
  // RouterModule keeps a module's path under a key that ends with the app's id.
  const mountKey: unknown = Reflect.getMetadataKeys(host!.metatype).findLast((key) =>
    String(key).startsWith('__module_path__'),
  );
  const mount = read<string>(mountKey, host!.metatype) ?? '';
  return new MetadataScanner().getAllMethodNames(prototype).flatMap((name) => {
    if (!Reflect.hasMetadata(READS_BODY, prototype, name)) return [];
    const method = RequestMethod[read<RequestMethod>('method', prototype[name])!];
    const full = paths(metatype!).flatMap((base) => paths(prototype[name]).map((path) => `/${mount}/${base}/${path}`));
    return full.map((path) => ({ method, path: path.replace(/\/+/g, '/') }));
  });
}

function patternOf(path: string, application: ApplicationConfig, parameter: string): RegExp {
  const source = (route: string): string =>
    route
      .split('/')
      .map((segment) => segment && (segment.startsWith(':') ? `/${parameter}` : `/${segment.replace(/\W/g, '\\$&')}`))
      .join('');
  const versioning = application.getVersioning() as { prefix?: string | false } | undefined;
  const version = versioning ? `(?:/${versioning.prefix === false ? '' : (versioning.prefix ?? 'v')}[^/]+)?` : '';
  return new RegExp(`^(?:${source(application.getGlobalPrefix())})?${version}${source(path)}/?$`, 'di');
}
