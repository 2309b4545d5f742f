import { AIMessage, ToolMessage, type BaseMessage } from '@langchain/core/messages';
import { MISSING_RESULTS, type HistoryEntry, type HistoryMessage } from '../../adapter/src/index.js';
import { resultIn, toLangChain, toToolMessage } from './messages.js';
import type { LangGraphItem } from './types.js';

/** The history as the graph needs it: what its checkpoints hold already, and what came after. */
export class Branch {
  readonly segments: string[];
  /** What the agent's latest complete run left. */
  readonly last?: LangGraphItem;
  /** The messages that no checkpoint holds. */
  readonly news: HistoryMessage[];
  private readonly all: HistoryMessage[];

  constructor(history: HistoryEntry<LangGraphItem>[]) {
    const items = history.map((entry) => entry.items?.at(-1));
    const position = items.findLastIndex(Boolean);
    this.segments = items.flatMap((item) => item?.segment ?? []);
    this.last = items[position];
    this.all = history.flatMap((entry) => entry.messages);
    this.news = [
      ...this.all.filter(({ id }) => this.last?.unread?.includes(id)),
      ...history.slice(position + 1).flatMap((entry) => entry.messages),
    ];
  }

  /** The input that starts the graph from its top: results for the calls that `state` leaves open, then the news. */
  input(state: BaseMessage[]): BaseMessage[] {
    const answered = new Set(state.filter((each) => ToolMessage.isInstance(each)).map((each) => each.tool_call_id));
    const reply = state.findLast((each) => AIMessage.isInstance(each));
    const open = [...(reply?.tool_calls ?? []), ...(reply?.invalid_tool_calls ?? [])].filter(
      ({ id }) => id && !answered.has(id),
    );
    const results = open.map(({ id = '', name = '' }) => {
      const stored = resultIn(this.all, id);
      if (stored) return toToolMessage({ ...stored, toolName: name });
      return new ToolMessage({ tool_call_id: id, name, status: 'error', content: MISSING_RESULTS.not_run });
    });

    const called = new Set(
      this.news.flatMap((each) => (each.role === 'assistant' ? (each.toolCalls ?? []) : [])).map(({ id }) => id),
    );
    const news = this.news.filter((each) => each.role !== 'tool' || called.has(each.toolCallId));
    return [...results, ...news.flatMap(toLangChain)];
  }
}
