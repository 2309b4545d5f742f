import { contentToText, EventType, type AGUIEvent, type Message, type UserMessage } from '@ag-ui/core';
import { parseItems } from '../../adapter/native-items.js';
import { editsOf, withEditNote } from '../../approvals/decision-view.js';
import type { Segment } from '../../history/thread-tree.js';
import { nonEmpty, type HistoryWindow, type RunOutput } from '../../sessions/stored.js';
import { RunLog } from '../command/run-log.js';
import {
  cutAfterOverflow,
  cutForBudget,
  oversizedIn,
  piecesOf,
  windowKey,
  type Prompt,
} from '../planning/context-window.js';
import { stateColumn, type NativeOutput, type Stretch } from '../planning/history.js';
import { isPlain, plain, withUsableNative } from '../planning/model-branch.js';
import { withoutRefusedInput } from '../planning/refused-input.js';
import type { PlannedRun } from './planned-run.js';

/** The most that a summariser gets at once, unless the budget is smaller or one turn is larger. */
const PIECE_TOKENS = 16_000;

/** Folds turns that are about to be cut into the summary so far. */
export type Summarise = (messages: Message[], summary: string | undefined) => Promise<string>;

/** The part of its branch that a run's agent is given. It shrinks to fit a budget or a model, and the run stores how. */
export class ModelHistory {
  /** Counts the changes, for those who keep something that they have made of the history. */
  version = 0;
  private window: HistoryWindow | undefined;
  /** The cut for later runs. If a summary fails, it stays behind `window`, at the first turn that the summary lacks. */
  private kept: HistoryWindow | undefined;
  /** The prompt was too long for a reason that no cut cures, so the older turns were not the trouble. */
  private neverFits = false;
  private plainHistory?: true;
  private oversized?: string[];
  withheld?: string[];
  masks?: [text: string, masked: string][];
  /** What the run's earlier attempts have said. */
  earlier: Stretch[] = [];
  private built?: Segment[];

  constructor(readonly planned: PlannedRun) {
    this.window = this.kept = planned.plan.window;
    this.withheld = planned.continued?.checkpoint.withheld;
    this.masks = planned.continued?.checkpoint.masks;
  }

  /** The stored runs from the cut on, as a model should see them. */
  get segments(): Segment[] {
    if (this.built) return this.built;
    const from = this.window?.from ?? 0;
    const shown = withUsableNative(this.planned.plan.branch.filter(({ run }) => run.seq >= from));
    return (this.built = this.plainHistory ? shown.map(plain) : shown);
  }

  /** The same, with a note in the result of each call whose arguments an approver has changed. */
  get notedSegments(): Segment[] {
    const edits = editsOf(this.planned.tree.interrupts);
    const noted = (each: Segment): Segment => ({ ...each, messages: each.messages.map((m) => withEditNote(m, edits)) });
    return edits.size ? this.segments.map(noted) : this.segments;
  }

  /** The agent's newest native items, or the last of them if they lie before the cut. */
  get lastItems(): unknown[] | undefined {
    const { plan, scope } = this.planned;
    const { name, adapter } = scope.agent;
    const newest = plan.branch.findLast(
      ({ run, whole }) => whole && run.native && run.agent === name && run.output?.framework === adapter?.framework,
    );
    const native = newest?.run.native ?? plan.window?.native;
    if (!native) return undefined;
    const { before, items } = parseItems(native) as NativeOutput;
    return items.length ? items : (before?.findLast((each) => each.items)?.items ?? items);
  }

  get isCut(): boolean {
    return this.window !== undefined;
  }

  /** What stands in for the turns that were cut. */
  get summary(): UserMessage | undefined {
    const { summary, from } = this.window ?? {};
    const content = `[A summary of the earlier part of this conversation]\n${summary}`;
    return summary ? { id: `summary-${from}`, role: 'user', content } : undefined;
  }

  /** What later runs need to know. `accepted` says that the provider took the history in the end. */
  toStore(accepted: boolean): Pick<RunOutput, 'window' | 'oversized' | 'withheld' | 'plainHistory'> {
    return {
      window: this.newCut,
      oversized: this.oversized,
      withheld: this.withheld,
      plainHistory: (accepted && this.plainHistory) || undefined,
    };
  }

  /** The event that tells clients of the cut that the run will store, if it has made one. */
  get cutEvent(): AGUIEvent | undefined {
    const cut = this.newCut;
    if (!cut) return undefined;
    const value = { messageId: cut.messageId, summarised: Boolean(cut.summary) };
    return { type: EventType.CUSTOM, name: 'nestjs-agui.history_cut', value };
  }

  /** Returns a promise only if turns have to be cut. */
  fitBudget(summarise: Summarise | undefined): Promise<void> | undefined {
    const { plan, scope, input } = this.planned;
    if (!plan.branch.length) return undefined;
    const prompt = this.prompt(input.messages);
    const count = cutForBudget(prompt, scope.agent.history);
    return count ? this.cut(prompt, count, summarise) : undefined;
  }

  /**
   * After an overflow: leaves out the older half, or else marks what can never fit. False if nothing was cut.
   * `added` is all that the run has added to the prompt. Without `canRetry`, only the next run gains by it.
   */
  async shrink(added: Message[], canRetry: boolean, summarise: Summarise | undefined): Promise<boolean> {
    const prompt = this.prompt(added);
    const count = cutAfterOverflow(prompt);
    this.oversized = count && canRetry ? undefined : nonEmpty(oversizedIn(prompt));
    this.neverFits = !count || this.oversized !== undefined;
    if (this.neverFits) return false;
    await this.cut(prompt, count, summarise);
    return true;
  }

  withhold(messageId: string): void {
    (this.withheld ??= []).push(messageId);
  }

  mask(text: string, masked: string): void {
    (this.masks ??= []).push([text, masked]);
  }

  /** By message id, what later prompts have of the results that were masked. `written` is the run's own output. */
  maskedResults(written: Message[]): RunOutput['maskedResults'] {
    if (!this.masks) return undefined;
    const messages = [...this.segments.flatMap((each) => each.messages), ...this.planned.input.messages, ...written];
    const changed = messages.flatMap((message) => {
      if (message.role !== 'tool') return [];
      const original = contentToText(message.content);
      const kept = this.masked(original);
      return kept === original ? [] : [[message.id, kept] as const];
    });
    return Object.fromEntries(changed);
  }

  /** Puts what the run's earlier attempts have said behind its input. */
  continueBehind(stretches: Stretch[]): void {
    const forModel = (message: Message): Message =>
      message.role === 'tool' && this.masks
        ? { ...message, content: this.masked(contentToText(message.content)) }
        : message;
    this.earlier = stretches.map((each) => ({ ...each, messages: each.messages.map(forModel) }));
    this.changed();
  }

  /** After a refusal: gives up native items and links. False if there are none. */
  makePlain(): boolean {
    if (this.segments.every(isPlain)) return false;
    this.plainHistory = true;
    this.changed();
    return true;
  }

  /** Each of several guardrails masks what the one before has left. */
  private masked(original: string): string {
    return this.masks!.reduce((left, [text, masked]) => (left === text ? masked : left), original);
  }

  private get newCut(): HistoryWindow | undefined {
    return this.neverFits || this.kept === this.planned.plan.window ? undefined : this.kept;
  }

  private async cut(prompt: Prompt, count: number, summarise: Summarise | undefined): Promise<void> {
    if (!summarise) this.kept = this.windowAt(count, this.kept?.summary);
    // A summary that has failed in this run lacks turns, so it cannot be continued.
    else if (this.kept === this.window) await this.fold(prompt, count, summarise);
    const window = this.windowAt(count, this.kept?.summary);
    this.window = window.from === this.kept?.from ? this.kept : window;
    this.changed();
  }

  /** Keeps the summary after each piece, so that a failure or a stop does not undo the work on a long thread. */
  private async fold(prompt: Prompt, count: number, summarise: Summarise): Promise<void> {
    const { scope, control, command } = this.planned;
    const { maxTokens = PIECE_TOKENS } = scope.agent.history;
    const segments = withoutRefusedInput(this.notedSegments, prompt.added);
    let begin = 0;
    try {
      for (const end of piecesOf(prompt, count, Math.min(maxTokens, PIECE_TOKENS))) {
        const piece = segments.slice(begin, end).flatMap(({ messages }) => messages);
        this.kept = this.windowAt(end, await summarise(piece, this.kept?.summary));
        begin = end;
      }
    } catch (error) {
      if (!control.cause) new RunLog(command).error('The summary failed, so the next turn tries again', error);
    }
  }

  /** The window that leaves out so many segments. */
  private windowAt(count: number, summary: string | undefined): HistoryWindow {
    const { scope, input, lease } = this.planned;
    const first = this.segments.at(count);
    const lastItems = scope.agent.adapter?.keepsState ? this.lastItems : undefined;
    return {
      native: lastItems && stateColumn(lastItems),
      key: windowKey(scope.agent.name, scope.agent.history),
      from: first?.run.seq ?? lease.seq,
      messageId: (first?.messages ?? input.messages).find(({ role }) => role === 'user')!.id,
      summary,
    };
  }

  private prompt(added: Message[]): Prompt {
    const { plan, tree, lease } = this.planned;
    const interrupts = new Map(
      [...tree.interrupts, ...plan.interrupts.changed].map((each) => [each.interrupt.id, each]),
    );
    return { segments: this.segments, seq: lease.seq, added, interrupts: [...interrupts.values()] };
  }

  private changed(): void {
    this.built = undefined;
    this.version++;
  }
}
