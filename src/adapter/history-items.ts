import type { HistoryEntry, HistoryMessage } from '../interfaces/adapter.js';

/** The history in a framework's own form: native items where an entry has them, converted messages elsewhere. */
export function historyItems<TItem>(
  history: HistoryEntry<TItem>[],
  convert: (message: HistoryMessage) => TItem[],
): TItem[] {
  return history.flatMap((entry) => entry.items ?? entry.messages.flatMap((message) => convert(message)));
}
