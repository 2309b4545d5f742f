import { MessageList } from '@mastra/core/agent';
import type { LoopMessage } from '../../adapter/src/index.js';
import { withoutNotes } from './internals.js';

/** Tells a run's messages from its history, which Mastra merges and counts as part of the response. */
export class NewMessages {
  private history?: Set<string>;

  /** Call it before each model call: the first marks where the history ends. */
  mark(list: MessageList): void {
    if (this.history) return;
    this.history = new Set(list.get.all.db().map(({ id }) => id));
    list.markResponseMessageBoundary();
  }

  /** What the run added, as the model saw it. */
  read(list: MessageList): LoopMessage[] {
    const added = list.get.response.db().filter(({ id }) => !this.history?.has(id));
    const messages = new MessageList().add(added, 'response').get.response.aiV5.model() as LoopMessage[];
    return messages.map(({ role, content }) => ({
      role,
      content: typeof content === 'string' ? content : content.map(withoutNotes),
    }));
  }
}
