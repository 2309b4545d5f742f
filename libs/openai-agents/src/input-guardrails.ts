import type { UserMessage } from '@ag-ui/core';
import type { InputGuardrail, RunContext } from '@openai/agents';
import { BLOCKED_INPUT, unansweredInput, type AgentWriter, type HistoryEntry } from '../../adapter/src/index.js';
import { readHistory } from './history.js';
import { caughtUp } from './internals.js';
import type { AnyAgent, KeptItem } from './types.js';

type Entries = HistoryEntry<KeptItem>[];

/** Sees to it that every user message passes the input guardrails before a reply, or is blocked for good. */
export class InputGuardrails {
  private readonly verdicts: Promise<unknown>[] = [];

  constructor(
    private history: Entries,
    /** The messages that this run has blocked, which the module's history still has. */
    private readonly blockedIds: Set<string>,
    private readonly writer: AgentWriter,
  ) {}

  /** The same guardrails, whose verdicts `settled` waits for. */
  watch(guardrails: InputGuardrail[] = []): InputGuardrail[] {
    return guardrails.map((guardrail) => ({
      ...guardrail,
      execute: (args) => {
        const verdict = guardrail.execute(args);
        this.verdicts.push(verdict);
        return verdict;
      },
    }));
  }

  /** By default the SDK runs them beside the model, and would let it speak meanwhile. */
  settled(): Promise<void> | undefined {
    return this.verdicts.length > 0 ? Promise.allSettled(this.verdicts.splice(0)).then(caughtUp) : undefined;
  }

  /**
   * Checks the unanswered messages before the newest, and returns the history without what they block. The run of
   * such a message may have been stopped before its verdict, and a guardrail may read only the newest message.
   */
  async checkEarlier(guardrails: InputGuardrail[], agent: AnyAgent, context: RunContext): Promise<Entries> {
    if (this.blockedIds.size > 0) this.hideBlocked();
    for (const message of guardrails.length > 0 ? this.unanswered().slice(0, -1) : []) {
      const { input } = readHistory(this.upTo(message));
      const verdicts = await Promise.all(guardrails.map((each) => each.execute({ agent, input, context })));
      if (verdicts.some(({ tripwireTriggered }) => tripwireTriggered)) this.block(message);
    }
    return this.history;
  }

  blockNewest(): void {
    const message = this.unanswered().at(-1);
    if (message) this.block(message);
  }

  private block({ id }: UserMessage): void {
    this.writer.reviseInput(id);
    this.blockedIds.add(id);
    this.hideBlocked();
  }

  private hideBlocked(): void {
    this.history = this.history.map((entry) => ({
      ...entry,
      messages: entry.messages.map((each) =>
        this.blockedIds.has(each.id) ? { ...each, content: BLOCKED_INPUT } : each,
      ),
    }));
  }

  private unanswered(): UserMessage[] {
    return unansweredInput(this.history.flatMap((entry) => entry.messages));
  }

  private upTo(last: UserMessage): Entries {
    const index = this.history.findLastIndex(({ messages }) => messages.includes(last));
    const { messages } = this.history[index];
    return [...this.history.slice(0, index), { messages: messages.slice(0, messages.indexOf(last) + 1) }];
  }
}
