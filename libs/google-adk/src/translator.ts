import { getFunctionResponses, isCompactedEvent, requiresUserInput, type Event, type LlmResponse } from '@google/adk';
import { GeminiOutput, type AgentWriter, type ReplyWriter } from '../../adapter/src/index.js';
import { textOf } from './history.js';
import { unwrap, type ToolResponse } from './results.js';
import type { Content } from './types.js';

/** One agent's output. ADK streams text in pieces, and then gives the text that it keeps in a whole event. */
interface Output {
  reply: ReplyWriter;
  /** The pieces since the last whole event. */
  text: string;
  thought: string;
  /** The reply has had its whole text, so further text begins another. */
  closed?: boolean;
  /** The app's callbacks may yet rewrite the pieces. */
  reviewed?: boolean;
  /** The text is a tool's work, not speech. Calls are still shown, since one may need an approval. */
  silent?: boolean;
  gemini: GeminiOutput;
}

/** Turns the events of one agent tree into AG-UI events. Parallel agents interleave, so replies go by author. */
export class Translator {
  private readonly byAuthor = new Map<string | undefined, Output>();

  constructor(readonly writer: AgentWriter) {
    // The app's callbacks have not seen a reply whole until its whole event has come.
    writer.noteUnchecked(() =>
      [...this.byAuthor.values()].flatMap(({ reply, reviewed, text, thought }) =>
        reviewed && (text || thought) ? reply : [],
      ),
    );
  }

  /** `errorStatus` is what a result that is an error means. */
  write(event: Event, errorStatus?: 'not_run'): void {
    const { author, partial, content } = event;
    if (!partial && (requiresUserInput(event) || isCompactedEvent(event))) return;
    if (content?.role === 'user') {
      for (const { id = '', response = {} } of getFunctionResponses(event)) {
        if (!event.actions.requestedToolConfirmations[id]) this.result(id, response, errorStatus);
      }
      return;
    }
    const output = this.outputOf(author);
    if (partial) return this.stream(author, output, textOf(content), thoughtOf(content));
    if (content || event.finishReason) this.settle(author, output, textOf(content), thoughtOf(content));
    for (const part of content?.parts ?? []) {
      const { functionCall: call } = part;
      if (call?.id && call.name) output.reply.endCall(call.id, call.name, call.args);
      output.gemini.part(output.reply, part);
    }
    this.cite(author, event);
  }

  beginModelCall(name: string, kind: Pick<Output, 'reviewed' | 'silent'>): void {
    Object.assign(this.open(name, this.writer.newReply(name)), kind);
  }

  replyOf(author: string | undefined): ReplyWriter | undefined {
    return this.byAuthor.get(author)?.reply;
  }

  withdraw(author: string): void {
    this.byAuthor.get(author)?.reply.withdraw();
  }

  /** Gemini reports its search and the sources only with the end of the answer. */
  cite(author: string | undefined, { groundingMetadata, citationMetadata }: LlmResponse): void {
    const { reply, gemini } = this.outputOf(author);
    gemini.ground(reply, groundingMetadata);
    for (const { uri, title } of citationMetadata?.citations ?? []) reply.cite({ url: uri, title });
  }

  result(toolCallId: string, response: ToolResponse, errorStatus: 'failed' | 'not_run' = 'failed'): void {
    const { value, isError } = unwrap(response);
    this.writer.result(toolCallId, value, isError ? errorStatus : 'done');
  }

  private stream(author: string | undefined, output: Output, text: string, thought: string): void {
    if (output.silent) return;
    if (output.closed && (text || thought)) {
      output.reply = this.writer.newReply(author);
      output.closed = false;
    }
    output.reply.reason(thought);
    output.reply.say(text);
    output.text += text;
    output.thought += thought;
  }

  /** Makes the reply say what ADK kept, which a callback or a plugin may have rewritten. */
  private settle(author: string | undefined, output: Output, text: string, thought: string): void {
    // Some models do not repeat their thoughts.
    const keepsThought = thought.startsWith(output.thought) || (!thought && text === output.text && text !== '');
    if (!keepsThought || !text.startsWith(output.text)) {
      output.reply.withdraw();
      output.text = output.thought = '';
    }
    this.stream(author, output, text.slice(output.text.length), thought.slice(output.thought.length));
    output.reply.endMessages();
    output.closed = output.reply.spoke;
    output.text = output.thought = '';
  }

  private outputOf(author: string | undefined): Output {
    return this.byAuthor.get(author) ?? this.open(author, this.writer.newReply(author));
  }

  private open(author: string | undefined, reply: ReplyWriter): Output {
    const output = { reply, text: '', thought: '', gemini: new GeminiOutput(this.writer) };
    this.byAuthor.set(author, output);
    return output;
  }
}

const thoughtOf = (content: Content | undefined): string => textOf(content, true);
