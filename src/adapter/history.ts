import type { ContentPart, ToolMessage } from '@ag-ui/core';
import type { HistoryEntry, HistoryMessage } from '../interfaces/adapter.js';
import { parseArguments } from '../protocol/json.js';

/** The history in a framework's own form: native items where an entry has them, converted messages elsewhere. */
export function historyItems<TItem>(
  history: HistoryEntry<TItem>[],
  convert: (message: HistoryMessage) => TItem[],
): TItem[] {
  return history.flatMap((entry) => entry.items ?? entry.messages.flatMap((message) => convert(message)));
}

/** What a model should read of a tool message, its `error` included. It is a list of parts only if it has media. */
export function toolContent({ content, error }: Pick<ToolMessage, 'content' | 'error'>): string | ContentPart[] {
  const parts: ContentPart[] = typeof content === 'string' ? [{ type: 'text', text: content }] : [...content];
  if (error && !partsText(parts).includes(error)) parts.push({ type: 'text', text: error });
  const filled = parts.filter((part) => part.type !== 'text' || part.text);
  return filled.every(({ type }) => type === 'text') ? partsText(filled) : filled;
}

/** Media are only named: their bytes would fill the prompt as text. */
export function partsText(parts: { type: string; text?: string }[]): string {
  return parts.map((part) => part.text ?? `[${part.type}]`).join('\n');
}

/** The result of a call whose arguments `parseArguments` cannot read. */
export const BROKEN_ARGUMENTS = 'The arguments are not a JSON object.';

/** Providers refuse a history whose arguments are not a JSON object, which would break the thread for good. */
export function usableArguments(json: string): string {
  return parseArguments(json) ? json : '{}';
}

/** What an item of a framework's history is to `resultsAfterCalls`. */
export interface ItemRole {
  /** The ids of the calls that it makes. */
  calls?: string[];
  /** The id of the call that it is the result of. */
  answers?: string;
  /** It is one of several items that together are one reply of the model. */
  partOfReply?: boolean;
}

/**
 * Puts results right after the reply that made their calls, in call order, as providers demand: a resumed call ends
 * after whatever was said meanwhile. A second result and one without a call are dropped.
 */
export function resultsAfterCalls<T>(
  items: T[],
  roleOf: (item: T) => ItemRole,
  join: (results: T[]) => T[] = (results) => results,
): T[] {
  const groups: { items: T[]; results: T[][] }[] = [];
  const unanswered = new Map<string, T[]>();
  let inReply = false;
  for (const item of items) {
    const { calls = [], answers, partOfReply = false } = roleOf(item);
    if (answers === undefined) {
      if (!inReply || !partOfReply) groups.push({ items: [], results: [] });
      const group = groups.at(-1)!;
      group.items.push(item);
      for (const id of calls) unanswered.set(id, (group.results[group.results.length] = []));
    } else {
      unanswered.get(answers)?.push(item);
      unanswered.delete(answers);
    }
    inReply = partOfReply;
  }
  return groups.flatMap((group) => {
    const results = group.results.flat();
    return results.length > 0 ? [...group.items, ...join(results)] : group.items;
  });
}
