import { RequestMethod } from '@nestjs/common';
import { MetadataScanner, type ApplicationConfig, type DiscoveryService } from '@nestjs/core';

export const READS_BODY = 'agui:reads-body';

interface Route {
  method: string;
  path: string;
  readsBody: boolean;
}

type Controller = ReturnType<DiscoveryService['getControllers']>[number];

/** Tells whether a request goes to a route that uses `@JsonBody()`, before Nest has routed it. */
export function ownRouteMatcher(
  controllers: Controller[],
  application: ApplicationConfig,
): (method?: string, url?: string) => boolean {
  const routes = controllers
    .flatMap(routesOf)
    .map((route) => ({ ...route, pattern: patternOf(route.path, application) }));
  const matches = (route: (typeof routes)[number], method = '', url = ''): boolean =>
    route.method === method && route.pattern.test(url);
  const own = routes.filter(({ readsBody }) => readsBody);
  // The app's `POST /agui/feedback` looks like the run route of an agent, and must keep its body.
  const lookalikes = routes.filter(
    ({ readsBody, method, path }) =>
      !readsBody && !/:[^/]*$/.test(path) && own.some((route) => matches(route, method, path)),
  );
  return (method, url) =>
    own.some((route) => matches(route, method, url)) && !lookalikes.some((route) => matches(route, method, url));
}

function routesOf({ metatype, host }: Controller): Route[] {
  const read = <T>(key: unknown, target: object): T | undefined => Reflect.getMetadata(key, target) as T | undefined;
  const paths = (target: object): string[] => [read<string | string[]>('path', target) ?? []].flat();
  const prototype = metatype!.prototype as Record<string, object>;
  // RouterModule keeps a module's path under a key that ends with the app's id.
  const mountKey: unknown = Reflect.getMetadataKeys(host!.metatype).findLast((key) =>
    String(key).startsWith('__module_path__'),
  );
  const mount = read<string>(mountKey, host!.metatype) ?? '';
  return new MetadataScanner().getAllMethodNames(prototype).flatMap((name) => {
    const method = RequestMethod[read<RequestMethod>('method', prototype[name])!];
    const readsBody = Reflect.hasMetadata(READS_BODY, prototype, name);
    const full = paths(metatype!).flatMap((base) => paths(prototype[name]).map((path) => `/${mount}/${base}/${path}`));
    return full.map((path) => ({ method, readsBody, path: path.replace(/\/+/g, '/') }));
  });
}

function patternOf(path: string, application: ApplicationConfig): RegExp {
  const source = (route: string): string =>
    route
      .split('/')
      .map((segment) => segment && (segment.startsWith(':') ? '/[^/?]+' : `/${segment.replace(/\W/g, '\\$&')}`))
      .join('');
  const versioning = application.getVersioning() as { prefix?: string | false } | undefined;
  const version = versioning ? `(/${versioning.prefix === false ? '' : (versioning.prefix ?? 'v')}[^/?]+)?` : '';
  return new RegExp(`^(${source(application.getGlobalPrefix())})?${version}${source(path)}/?(\\?|$)`, 'i');
}
