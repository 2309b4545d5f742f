import { createHash } from 'node:crypto';
import type { AguiUser } from '../../../src/index.js';

/** The id of the resource under which Mastra's storage holds a user's working memory. */
export function memoryResourceOf({ tenant, id }: AguiUser): string {
  return opaqueId(tenant ?? '', id);
}

/** A digest, because Mastra sends these ids to the model's provider in headers. */
export function opaqueId(...parts: string[]): string {
  return createHash('sha256').update(JSON.stringify(parts)).digest('hex');
}
