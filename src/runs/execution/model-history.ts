import { EventType, type AGUIEvent, type Message, type UserMessage } from '@ag-ui/core';
import type { Segment } from '../../history/thread-tree.js';
import { nonEmpty, type HistoryWindow, type RunOutput } from '../../sessions/stored.js';
import { RunLog } from '../command/run-log.js';
import { cutAfterOverflow, cutForBudget, oversizedIn, windowKey, type Prompt } from '../planning/context-window.js';
import { branchForModel, isPlain, plain } from '../planning/model-branch.js';
import type { PlannedRun } from './planned-run.js';

/** Folds turns that are about to be cut into the summary so far. */
export type Summarise = (messages: Message[], summary: string | undefined) => Promise<string>;

/** The part of its branch that a run's agent is given. It shrinks to fit a budget or a model, and the run stores how. */
export class ModelHistory {
  /** Counts the changes, for those who keep something that they have made of the history. */
  version = 0;
  private window: HistoryWindow | undefined;
  private plainHistory?: true;
  private oversized?: string[];
  private built?: Segment[];

  constructor(readonly planned: PlannedRun) {
    this.window = planned.plan.window;
  }

  /** The stored runs from the cut on, as a model should see them. */
  get segments(): Segment[] {
    if (this.built) return this.built;
    const from = this.window?.from ?? 0;
    const shown = branchForModel(this.planned.plan.branch.filter(({ run }) => run.seq >= from));
    return (this.built = this.plainHistory ? shown.map(plain) : shown);
  }

  /** The agent's newest native column, wherever the cut is. */
  get lastNative(): string | undefined {
    const { plan, scope } = this.planned;
    const { name, adapter } = scope.agent;
    const newest = plan.branch.findLast(
      ({ run, whole }) => whole && run.native && run.agent === name && run.output?.framework === adapter?.framework,
    );
    return newest?.run.native ?? plan.window?.native;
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
  toStore(accepted: boolean): Pick<RunOutput, 'window' | 'oversized' | 'plainHistory'> {
    // Older turns were not the trouble if the current one does not fit alone, so they stay.
    const moved = this.window !== this.planned.plan.window && !this.oversized && !this.window?.lacksSummary;
    return {
      window: moved ? this.window : undefined,
      oversized: this.oversized,
      plainHistory: (accepted && this.plainHistory) || undefined,
    };
  }

  /** The event that tells clients of a new cut. */
  get cutEvent(): AGUIEvent {
    const value = { messageId: this.window!.messageId, summarised: Boolean(this.window!.summary) };
    return { type: EventType.CUSTOM, name: 'nestjs-agui.history_cut', value };
  }

  /** Returns a promise only if turns have to be cut. */
  fitBudget(summarise: Summarise | undefined): Promise<void> | undefined {
    const { plan, scope, input } = this.planned;
    const count = plan.branch.length && cutForBudget(this.prompt(input.messages), scope.agent.history);
    return count ? this.cut(count, summarise) : undefined;
  }

  /**
   * After an overflow: leaves out the older half, or else marks what can never fit. False if nothing was cut.
   * `added` is all that the run has added to the prompt. Without `canRetry`, only the next run gains by it.
   */
  async shrink(added: Message[], canRetry: boolean, summarise: Summarise | undefined): Promise<boolean> {
    const prompt = this.prompt(added);
    const count = cutAfterOverflow(prompt);
    this.oversized = count && canRetry ? undefined : nonEmpty(oversizedIn(prompt));
    if (!count || this.oversized) return false;
    await this.cut(count, summarise);
    return true;
  }

  /** After a refusal: gives up native items and links. False if there are none. */
  makePlain(): boolean {
    if (this.segments.every(isPlain)) return false;
    this.plainHistory = true;
    this.changed();
    return true;
  }

  private async cut(count: number, summarise: Summarise | undefined): Promise<void> {
    const { scope, input, plan, command } = this.planned;
    const first = this.segments.at(count);
    const window: HistoryWindow = {
      ...this.window,
      native: scope.agent.adapter?.keepsState ? this.lastNative : undefined,
      key: windowKey(scope.agent.name, scope.agent.history),
      from: first?.run.seq ?? (plan.head?.seq ?? 0) + 1,
      messageId: (first?.messages ?? input.messages).find(({ role }) => role === 'user')!.id,
    };
    try {
      const cut = this.segments.slice(0, count).flatMap(({ messages }) => messages);
      if (summarise) window.summary = await summarise(cut, window.summary);
    } catch (error) {
      new RunLog(command).error('The summary failed, so the next turn tries again', error);
      window.lacksSummary = true;
    }
    this.window = window;
    this.changed();
  }

  private prompt(added: Message[]): Prompt {
    const { plan, tree } = this.planned;
    const interrupts = new Map(
      [...tree.interrupts, ...plan.interrupts.changed].map((each) => [each.interrupt.id, each]),
    );
    return { segments: this.segments, seq: (plan.head?.seq ?? 0) + 1, added, interrupts: [...interrupts.values()] };
  }

  private changed(): void {
    this.built = undefined;
    this.version++;
  }
}
