import type { AdapterContext } from '../interfaces/adapter.js';
import type { ReplyWriter } from './reply-writer.js';

/** The replies of one agent and its subagents that a guardrail has yet to pass. They must not outlast an early end. */
export class UncheckedText {
  private lists: (() => ReplyWriter[])[] = [];

  constructor(
    private readonly context: Pick<AdapterContext, 'beforeAbort' | 'noteUnchecked'>,
    private readonly parent?: UncheckedText,
  ) {}

  add(list: () => ReplyWriter[]): void {
    if (this.lists.push(list) > 1) return;
    if (this.parent) return this.parent.add(() => this.replies);
    this.context.beforeAbort(() => this.withdraw());
    this.context.noteUnchecked(() => this.replies.flatMap(({ messageIds }) => messageIds));
  }

  withdraw(): void {
    for (const reply of this.replies) reply.withdraw();
  }

  /** The agent has ended, so what is left of its text stays. */
  clear(): void {
    this.lists = [];
  }

  private get replies(): ReplyWriter[] {
    return [...new Set(this.lists.flatMap((list) => list()))];
  }
}
