import type { AgentInputItem, protocol, RunItem, RunStreamEvent, StreamEvent } from '@openai/agents';
import { replyError, type AgentWriter, type ReplyWriter } from '../../adapter/src/index.js';
import { isTimeout, isToolError } from './internals.js';
import { asFunctionCall, textOf, toTokenUsage } from './items.js';
import { ProviderEvents } from './provider-events.js';

/** Turns one agent's SDK stream into AG-UI events. It throws when a model call ends short of a whole reply. */
export class Translator {
  /** Whether the newest thing that the agent produced is an answer. A refusal is none. */
  answered = false;
  /** The text of the newest model call, or of the message that an error handler added after it. */
  lastText = '';
  /** The output of the newest model call, once that is known to be whole. */
  lastOutput: protocol.OutputModelItem[] = [];
  /** The raw events of the model call that is under way. */
  private provider?: ProviderEvents;
  /** Where the newest model call begins among the writer's replies. */
  private firstReply = 0;
  /** How many of the newest response's messages the SDK has yet to repeat as items. */
  private messagesToCome = 0;
  /** The newest model call has called a tool, so its text is not the answer. */
  private called = false;

  constructor(readonly writer: AgentWriter) {}

  push(event: RunStreamEvent): void {
    if (event.type === 'raw_model_stream_event') this.readModel(event.data);
    else if (event.type === 'run_item_stream_event') this.readItem(event.item);
  }

  answer(callId: string, text: string): void {
    const { writer } = this;
    if (writer.calls.get(callId)?.phase === 'answered') return;
    if (isToolError(text)) writer.toolFailure(discardedError(callId), callId);
    writer.result(callId, text, writer.failures.has(callId) || isTimeout(text) ? 'failed' : 'done');
  }

  /** Takes back what the newest model call said. */
  withdraw(): void {
    for (const reply of this.writer.replies.slice(this.firstReply)) reply.withdraw();
  }

  /** What may be the answer. Output guardrails see it only once it is whole. */
  get answerSoFar(): ReplyWriter[] {
    return this.called ? [] : this.writer.replies.slice(this.firstReply);
  }

  /** Ends a model call that the SDK left open, and returns the error that says why, if the response showed that. */
  endOpenCall(): unknown {
    const { provider } = this;
    if (!provider) return undefined;
    this.provider = undefined;
    const { reason, usage } = provider.ending();
    this.writer.endModelCall({ usage });
    return provider.error ? new Error('The response failed.', { cause: provider.error }) : replyError(reason);
  }

  private readModel(event: StreamEvent): void {
    // Responses repeats its last raw event after the call is done.
    if (event.type === 'model') return this.provider?.read(event.providerData?.rawModelEventSource, event.event);
    const provider = this.provider ?? this.beginModelCall();
    if (event.type === 'output_text_delta') this.writer.reply.say(event.delta);
    else if (event.type === 'response_done') {
      const { output, usage } = event.response;
      const ending = provider.ending(toTokenUsage(usage));
      this.provider = undefined;
      if (ending.reason === 'complete') this.fillIn(output, provider);
      this.writer.endModelCall(ending);
    }
  }

  private beginModelCall(): ProviderEvents {
    this.answered = this.called = false;
    this.lastOutput = [];
    this.firstReply = this.writer.replies.length;
    this.writer.newReply();
    return (this.provider = new ProviderEvents(this.writer));
  }

  /** Sends whatever of a response was not streamed. */
  private fillIn(output: protocol.OutputModelItem[], { hosted, refused }: ProviderEvents): void {
    const { writer } = this;
    const replies = writer.replies.slice(this.firstReply);
    const streamed = {
      text: replies.some(({ spoke }) => spoke),
      reasoning: replies.some(({ reasoned }) => reasoned),
      hosted: hosted.shown,
    };
    const texts: string[] = [];
    for (const item of output) {
      if (item.type === 'reasoning' && !streamed.reasoning)
        writer.reply.reason(textOf(item.rawContent ?? item.content));
      else if (item.type === 'hosted_tool_call' && !streamed.hosted) hosted.read({ ...item, ...item.providerData });
      else if ('role' in item) {
        texts.push(textOf(item.content));
        if (!streamed.text) writer.reply.say(textOf(item.content));
      }
      writer.reply.endMessages();
    }
    this.lastOutput = output;
    this.messagesToCome = texts.length;
    this.lastText = texts.join('');
    this.answered = texts.length > 0 && !refused;
  }

  /** Results are the caller's to send. */
  private readItem({ type, rawItem: item }: RunItem): void {
    if (type === 'message_output_item' && this.messagesToCome-- <= 0) return this.sayAdded(textOf(item.content));
    if (type !== 'tool_approval_item') this.endCall(item);
  }

  /** An error handler adds its message with no model call. */
  private sayAdded(text: string): void {
    const reply = this.writer.newReply();
    reply.say((this.lastText = text));
    reply.endMessages();
    this.answered = true;
  }

  /** Sends the rest of a call, if the item is one. */
  endCall(item: RunItem['rawItem'] | AgentInputItem): void {
    const call = asFunctionCall(item);
    if (!call) return;
    const { callId, name, arguments: args } = call;
    const { calls, replies, reply } = this.writer;
    const begun = calls.get(callId)?.reply;
    const isOwn = begun !== undefined && replies.includes(begun, this.firstReply);
    if (!isOwn || calls.get(callId)?.phase === 'streaming') {
      this.answered = false;
      this.called = true;
    }
    (isOwn ? begun : reply).endCall(callId, name, args);
  }
}

/** Stands for an error that the SDK discarded, so that at least the fact is logged. */
export function discardedError(callId: string): Error {
  const advice = 'The SDK discarded the error. To see it, give the tool an errorFunction.';
  return new Error(`The call ${JSON.stringify(callId)} failed. ${advice}`);
}
