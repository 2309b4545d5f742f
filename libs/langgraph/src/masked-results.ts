import { randomUUID } from 'node:crypto';
import { ToolMessage, type BaseMessage } from '@langchain/core/messages';
import { digest, type ThreadRecords } from '../../adapter/src/index.js';
import type { LangGraphContext } from './types.js';

// The thread holds a result as its tool gave it. A run that fails or is stopped keeps no checkpoint, so what a node
// made of the result is stored at once. Otherwise the next run would give the model the original.

const PREFIX = 'masked/';

export function saveMasks(context: LangGraphContext, masks: [original: string, masked: string][]): Promise<void> {
  // The module masks the result for other agents and for summaries, but only once the run has ended.
  for (const [original, masked] of masks) context.maskResult(original, masked);
  return context.records.put(
    masks.map(([original, masked]) => [PREFIX + randomUUID(), JSON.stringify([digest(original), masked])]),
  );
}

export async function applyMasks(records: ThreadRecords, messages: BaseMessage[]): Promise<BaseMessage[]> {
  const results = messages.filter((message) => ToolMessage.isInstance(message));
  if (results.length === 0) return messages;
  const masks = new Map((await records.list(PREFIX)).map(([, json]) => JSON.parse(json) as [string, string]));
  for (const result of masks.size > 0 ? results : []) {
    // Each of several middleware masks what the one before has left.
    const hashes = new Set([digest(result.text)]);
    for (const hash of hashes) if (masks.has(hash)) hashes.add(digest((result.content = masks.get(hash)!)));
  }
  return messages;
}
