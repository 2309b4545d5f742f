import type { JsonPatch } from '@ag-ui/core';
import jsonPatch from 'fast-json-patch';
import { isRecord, jsonCopy } from './json.js';
import { boundedCopy } from './json-limits.js';

const LARGEST_DOCUMENT = 64 * 2 ** 20;
const LONGEST_PATH = 256;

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
    if (keys.length > LONGEST_PATH) throw new Error('The document grew too deep.');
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
      if ('from' in operation) assertBounded(holder.root);
    }
    return holder.root;
  } catch {
    return undefined;
  }
}

/** Applies in place a patch that only sets top-level keys, which cannot fail half-way. Otherwise does nothing. */
export function setKeys(document: unknown, patch: JsonPatch): object | undefined {
  const isSet = ({ op, path }: JsonPatch[number]): boolean =>
    op === 'add' && /^\/[^/]*$/.test(path) && path !== '/__proto__';
  return isRecord(document) && patch.every(isSet)
    ? jsonPatch.applyPatch(document, jsonCopy(patch)).newDocument
    : undefined;
}

/** Each copy can double the document's size or depth, so a short patch could otherwise exhaust memory or stack. */
function assertBounded(document: unknown): void {
  const isTooLarge = JSON.stringify(document).length > LARGEST_DOCUMENT;
  if (isTooLarge || boundedCopy(document) === undefined) throw new Error('The document grew too large.');
}
