import type { JsonPatch } from '@ag-ui/core';
import jsonPatch from 'fast-json-patch';
import { jsonCopy } from './json.js';

type Container = Record<string, unknown>;

/**
 * Applies a patch as the AG-UI client does, or returns `undefined` where the client would refuse it.
 * Only the containers on each path are copied, so a small patch to a large document stays cheap.
 */
export function applyPatch(document: unknown, patch: JsonPatch): unknown {
  const holder: Container = { root: document };
  const copies = new Set<unknown>();
  const detach = (pointer: string, mustExist: boolean): void => {
    const keys = ['root', ...pointer.split('/').slice(1).map(jsonPatch.unescapePathComponent)];
    let parent = holder;
    for (const key of keys.slice(0, -1)) {
      const child = Object.hasOwn(parent, key) ? parent[key] : undefined;
      if (typeof child !== 'object' || child === null) throw new Error('The path leaves the document.');
      if (!copies.has(child)) copies.add((parent[key] = Array.isArray(child) ? [...child] : { ...child }));
      parent = parent[key] as Container;
    }
    if (mustExist && !Object.hasOwn(parent, keys.at(-1)!)) throw new Error('The path leaves the document.');
  };

  try {
    for (const operation of jsonCopy(patch)) {
      if ('from' in operation) {
        if (operation.op === 'move' && operation.path.startsWith(`${operation.from}/`)) return undefined;
        detach(operation.from, true);
      }
      // Taking an element out of an array shifts the target's path, so a move works on a full copy.
      if (operation.op === 'move') holder.root = jsonCopy(holder.root);
      detach(operation.path, operation.op === 'remove' || operation.op === 'replace');
      holder.root = jsonPatch.applyOperation(holder.root, operation, true).newDocument;
      if (operation.op === 'copy') assertBounded(holder.root);
    }
    return holder.root;
  } catch {
    return undefined;
  }
}

const LARGEST_DOCUMENT = 64 * 2 ** 20;

/** Each copy can double the document, so a short patch could otherwise exhaust the memory. */
function assertBounded(document: unknown): void {
  if (JSON.stringify(document).length > LARGEST_DOCUMENT) throw new Error('The document grew too large.');
}
