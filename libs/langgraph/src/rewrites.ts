import type { UserMessage } from '@ag-ui/core';
import { AIMessage, HumanMessage, RemoveMessage, ToolMessage, type BaseMessage } from '@langchain/core/messages';
import type { AgentWriter, HistoryMessage } from '../../adapter/src/index.js';
import { isGraphSummary } from './internals.js';
import { saveMasks } from './masked-results.js';
import { toLangChain } from './messages.js';
import { textOf } from './replies/blocks.js';
import { ReplyReader } from './replies/reply-reader.js';
import type { LangGraphContext, ShownReply } from './types.js';

const BLOCKED_RESULT = '[This result was blocked.]';

/** Makes the thread follow when a node masks, removes or blocks a message of this run. */
export class Rewrites {
  /** The replies that clients have. A message may get its id later, when it enters the graph's state. */
  private readonly replies: { message: { id?: string }; reader: ReplyReader }[] = [];
  private readonly inputs = new Map<string | undefined, { text: string; message: UserMessage }>();

  constructor(
    private readonly writer: AgentWriter,
    private readonly context: LangGraphContext,
    news: HistoryMessage[],
  ) {
    for (const message of news) {
      if (message.role !== 'user') continue;
      this.inputs.set(message.id, { text: textOf(toLangChain(message)[0]), message });
    }
  }

  track(message: BaseMessage, reader: ReplyReader): void {
    this.replies.push({ message, reader });
  }

  get shown(): ShownReply[] {
    return [...this.repliesById()].map(([id, { text, reply }]) => ({ id: id!, text, written: reply.written }));
  }

  /** A later node may yet mask or remove what an earlier attempt has shown. */
  restore(shown: ShownReply[]): void {
    for (const { id, text, written } of shown) {
      const reader = new ReplyReader(this.writer.continueReply(written), this.writer);
      reader.text = text;
      this.replies.push({ message: { id }, reader });
    }
  }

  /** `given` is the node's state, and `returned` its update. */
  async follow(given: BaseMessage[], returned: BaseMessage[]): Promise<void> {
    const before = new Set(given);
    const replies = this.repliesById();
    const masks: [string, string][] = [];
    for (const message of returned) {
      if (AIMessage.isInstance(message)) replies.get(message.id)?.replace(message);
      else if (HumanMessage.isInstance(message)) this.revise(message);
      else if (ToolMessage.isInstance(message) && message.id && !before.has(message)) {
        const original = given.findLast(({ id }) => id === message.id);
        if (original && original.text !== message.text) masks.push([original.text, message.text]);
      }
    }
    const removed = removedByGuardrail(given, returned);
    if (removed) await this.block([removed]);
    if (masks.length > 0) await saveMasks(this.context, masks);
  }

  async block(messages: BaseMessage[]): Promise<void> {
    const replies = this.repliesById();
    for (const { id } of messages) {
      replies.get(id)?.reply.withdraw();
      if (this.inputs.delete(id)) this.writer.reviseInput(id!);
    }
    const results = messages.filter((message) => ToolMessage.isInstance(message));
    if (results.length === 0) return;
    await saveMasks(
      this.context,
      results.map(({ text }) => [text, BLOCKED_RESULT]),
    );
  }

  private repliesById(): Map<string | undefined, ReplyReader> {
    return new Map(this.replies.flatMap(({ message: { id }, reader }) => (id ? [[id, reader]] : [])));
  }

  private revise(message: HumanMessage): void {
    const input = this.inputs.get(message.id);
    if (!input || isGraphSummary(message)) return;
    const text = textOf(message);
    if (text === input.text) return;
    input.text = text;
    this.writer.maskInput(input.message, text);
  }
}

/**
 * Trimming removes old messages, or all. A guardrail removes just the newest: a reply, or the user's message, and
 * then says something in its place.
 */
function removedByGuardrail(given: BaseMessage[], returned: BaseMessage[]): BaseMessage | undefined {
  const newest = given.at(-1);
  const removals = returned.filter((message) => RemoveMessage.isInstance(message));
  if (!newest || removals.length !== 1 || removals[0].id !== newest.id) return undefined;
  if (returned.filter(({ id }) => id === newest.id).length > 1) return undefined;
  const answered = returned.some((message) => AIMessage.isInstance(message));
  return AIMessage.isInstance(newest) || (HumanMessage.isInstance(newest) && answered) ? newest : undefined;
}
