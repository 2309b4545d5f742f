import type { AssistantMessage, ContentPart, Message, ToolMessage, UserMessage } from '@ag-ui/core';
import type { HistoryEntry, HistoryMessage } from '../interfaces/adapter.js';
import { parseArguments } from '../protocol/json.js';
import { BLOCKED_INPUT } from '../protocol/revisions.js';

/** The history in a framework's own form: native items where an entry has them, converted messages elsewhere. */
export function historyItems<TItem>(
  history: HistoryEntry<TItem>[],
  convert: (message: HistoryMessage) => TItem[],
): TItem[] {
  return history.flatMap((entry) => entry.items ?? entry.messages.flatMap((message) => convert(message)));
}

/** Makes a framework's items. No message is blank, and the arguments of each call are a JSON object. */
export interface MessageFormat<TItem> {
  user(message: UserMessage): TItem[];
  assistant(message: AssistantMessage): TItem[];
  /** `content` is all that the model should read, the `error` included. It is a list only if it has media. */
  tool(message: Extract<HistoryMessage, { role: 'tool' }>): TItem[];
}

/** Reasoning is left out: a provider takes it back only with its signature, which only native items hold. */
export function convertMessage<TItem>(message: HistoryMessage, format: MessageFormat<TItem>): TItem[] {
  if (message.role === 'reasoning') return [];
  if (message.role === 'tool') return format.tool({ ...message, content: toolContent(message) });
  return message.role === 'user' ? format.user(message) : format.assistant(message);
}

/** What a part of a native reply is to `usableParts`. A `note` is reasoning, or other data that is no content. */
export type PartKind = { text: string } | 'note' | 'content';

/**
 * The parts of a native reply that may go into a history. Providers refuse a reply that has nothing but reasoning and
 * white space, which gives no parts, and one with only white space beside its calls.
 */
export function usableParts<T>(parts: T[], kindOf: (part: T) => PartKind): T[] {
  const kinds = parts.map(kindOf);
  if (kinds.some((kind) => typeof kind === 'object' && /\S/.test(kind.text))) return parts;
  return kinds.includes('content') ? parts.filter((_, index) => typeof kinds[index] !== 'object') : [];
}

/** The user messages that a framework's input checks have yet to pass: no reply follows them, and none is blocked. */
export function unansweredInput(messages: readonly Message[]): UserMessage[] {
  const newest = messages.slice(messages.findLastIndex(({ role }) => role === 'assistant') + 1);
  return newest.filter(
    (message): message is UserMessage => message.role === 'user' && message.content !== BLOCKED_INPUT,
  );
}

/** A failed call's `error` joins its content. */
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

/**
 * Some servers number their calls anew in each reply. Give the returned function the id of each call and result in
 * a history, in order: a repeated id gets a suffix, and so does its result's.
 */
export function uniqueCallIds(): (given: string, isCall: boolean) => string {
  const taken = new Set<string>();
  const newest = new Map<string, string>();
  return (given, isCall) => {
    if (!isCall) return newest.get(given) ?? given;
    let id = given;
    while (taken.has(id)) id += `_${taken.size}`;
    taken.add(id);
    newest.set(given, id);
    return id;
  };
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
