import type { IncomingMessage, ServerResponse } from 'node:http';

/** On Node 24, the tables save less than their size costs the garbage collector. */
const PAYS_OFF = parseInt(process.versions.node) < 24;

/**
 * Express replaces the prototypes of a request and its response. From then on, V8 builds a new hidden class for each
 * property that anyone adds to them, and can cache no access. Deleting a property makes V8 keep an object as a hash
 * table instead, which saves a tenth of a short run's CPU. Both objects end up with the values that they had.
 */
export function keepAsHashTables(request: IncomingMessage, response: ServerResponse): void {
  if (!PAYS_OFF) return;
  putBack(request, 'url');
  putBack(response, 'sendDate');
}

function putBack<T extends object>(target: T, key: keyof T): void {
  const value = target[key];
  delete target[key];
  target[key] = value;
}
