import { AIMessage, ToolMessage, type BaseMessage } from '@langchain/core/messages';
import { MISSING_RESULTS, type HistoryMessage } from '../../adapter/src/index.js';
import { isGraphSummary } from './internals.js';
import { resultIn, toLangChain, toToolMessage } from './messages.js';
import type { HistoryWindow, LangGraphContext, LangGraphItem } from './types.js';

/** The history as the graph needs it: what its checkpoints hold already, and what came after. */
export class Branch {
  readonly segments: string[];
  /** What the agent's latest complete run in the history left. */
  readonly last?: LangGraphItem;
  /** What an earlier attempt of this run left at its last checkpoint. */
  readonly interrupted?: LangGraphItem;
  /** The messages that no checkpoint holds. */
  readonly news: HistoryMessage[];
  readonly userIds: Set<string | undefined>;
  /** What the checkpoint's messages will stand for after this run. */
  readonly window: HistoryWindow;
  /** How the history has changed under the checkpoint: it starts later, or it has other messages. */
  readonly change?: 'cut' | 'replaced';
  private readonly all: HistoryMessage[];
  private readonly summary?: HistoryMessage;

  constructor(context: LangGraphContext) {
    const { history, run } = context;
    const isWhole = ({ items }: (typeof history)[number]): boolean => Boolean(items?.length && !items.at(-1)!.progress);
    const items = history.filter(isWhole).map((entry) => entry.items!.at(-1)!);
    const last = items.at(-1);
    const earlier = last ? undefined : context.lastItem;
    const newest = history.findLast((entry) => entry.items)?.items?.at(-1);
    this.interrupted = newest?.progress?.runId === run.runId && run.attempt > 1 ? newest : undefined;
    this.segments =
      earlier?.progress?.base ??
      (last ?? earlier)?.segments ??
      (earlier ? [earlier] : items).map(({ segment }) => segment);
    this.all = history.flatMap((entry) => entry.messages);
    this.userIds = new Set(this.all.filter(({ role }) => role === 'user').map(({ id }) => id));
    this.summary = history[0]?.isSummary && history[0].messages[0];
    const summary = this.summary && `${this.summary.id} ${this.summary.content?.length}`;
    this.window = { first: this.all[summary ? 1 : 0]?.id, summary, items: items.length + 1 };
    this.change = last ? this.changeSince(last.window, items.length) : earlier && 'replaced';
    if (this.change === 'replaced' && last?.waits && run.resume.length > 0) {
      // The answers need the paused messages. The run after this one finds the same change.
      this.window = { ...last.window, items: (last.window?.items ?? 0) + 1 };
      this.change = undefined;
    }
    this.last = this.change === 'replaced' ? undefined : last;
    const position = this.last ? history.findLastIndex(isWhole) : -1;
    this.news = [
      ...this.all.filter(({ id }) => this.last?.unread?.includes(id)),
      ...history.slice(position + 1).flatMap((entry) => entry.messages),
    ];
  }

  /** What is left of the checkpoint's messages after the change. The graph's own edits of them stand. */
  fit(state: BaseMessage[]): BaseMessage[] {
    const system = (messages: BaseMessage[]): BaseMessage[] => messages.filter(({ type }) => type === 'system');
    if (this.change === 'replaced') return system(state);
    const isTurn = (message: BaseMessage): boolean => message.type === 'human' && !isGraphSummary(message);
    const start = state.findIndex((each) => isTurn(each) && this.userIds.has(each.id) && each.id !== this.summary?.id);
    const before = start === -1 ? state : state.slice(0, start);
    // Without an older turn, the graph has itself removed more than the cut does.
    const kept = before.some(isTurn) ? [...system(before), ...before.filter(isGraphSummary)] : before;
    return [...kept, ...(this.summary ? toLangChain(this.summary) : []), ...state.slice(before.length)];
  }

  /** The input that starts the graph from its top: results for the calls that `state` leaves open, then the news. */
  input(state: BaseMessage[]): BaseMessage[] {
    const reply = state.findLast((each) => AIMessage.isInstance(each));
    // Only what follows the reply answers it: some providers use an id again.
    const since = reply ? state.slice(state.indexOf(reply)) : [];
    const answered = new Set(since.filter((each) => ToolMessage.isInstance(each)).map((each) => each.tool_call_id));
    const open = [...(reply?.tool_calls ?? []), ...(reply?.invalid_tool_calls ?? [])].filter(
      ({ id }) => id && !answered.has(id),
    );
    const results = open.map(({ id = '', name = '' }) => {
      const stored = resultIn(this.all, id);
      if (stored) return toToolMessage(stored, name);
      return new ToolMessage({ tool_call_id: id, name, status: 'error', content: MISSING_RESULTS.not_run });
    });

    const called = new Set(
      this.news.flatMap((each) => (each.role === 'assistant' ? (each.toolCalls ?? []) : [])).map(({ id }) => id),
    );
    const news = this.news.filter((each) => each.role !== 'tool' || called.has(each.toolCallId));
    return [...results, ...news.flatMap(toLangChain)];
  }

  private changeSince(before: HistoryWindow | undefined, items: number): Branch['change'] {
    const { first, summary } = this.window;
    if (before?.first !== first) return this.all.some(({ id }) => id === before?.first) ? 'replaced' : 'cut';
    if (before?.items !== items) return 'replaced';
    return before.summary === summary ? undefined : 'cut';
  }
}
