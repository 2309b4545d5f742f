import { READS_BODY } from './own-routes.js';

/** A middleware, route or router in Express's stack. Express has no public way to ask where a request will go. */
export interface Layer {
  /** Mounted without a path. */
  slash: boolean;
  matchers: ((path: string) => { path: string } | false)[];
  handle: { stack?: Layer[] };
  route?: { methods: Record<string, boolean>; stack: { handle: object }[] };
}

/**
 * Tells whether the app takes a request before the module's route gets it. A controller's route does if it comes first.
 * Middleware may pass a request on, so it counts only if it matches `path` and not `otherPath`, which is the same route
 * of the module with other parameters.
 */
export function appTakes(stack: Layer[], method: string, path: string, otherPath: string): boolean {
  for (const layer of stack) {
    const { route, handle } = layer;
    if (route && !route.methods[method.toLowerCase()] && !route.methods._all) continue;
    const rest = restOf(layer, path);
    if (rest === undefined) continue;
    // Nest copies the metadata of a controller's method to the handler that it registers.
    const handler = route?.stack[0].handle;
    if (handler && Reflect.hasMetadata('path', handler)) return !Reflect.hasMetadata(READS_BODY, handler);
    const otherRest = restOf(layer, otherPath);
    if (otherRest === undefined || (handle.stack && appTakes(handle.stack, method, rest, otherRest))) return true;
  }
  return false;
}

/** What is left of a path after the part that the layer matches. */
function restOf({ slash, matchers }: Layer, path: string): string | undefined {
  if (slash) return path;
  for (const matcher of matchers) {
    const match = matcher(path);
    if (match) return path.slice(match.path.replace(/\/$/, '').length) || '/';
  }
  return undefined;
}
