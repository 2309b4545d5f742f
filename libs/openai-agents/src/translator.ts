import { randomUUID } from 'node:crypto';
import type { RunItem, RunStreamEvent, StreamEvent } from '@openai/agents';
import type { AgentWriter } from '../../adapter/src/index.js';
import { isToolError } from './internals.js';
import { textOf, toTokenUsage } from './items.js';
import { ProviderEvents } from './provider-events.js';

/** Turns one agent's SDK stream into AG-UI events. */
export class Translator {
  /** Whether the newest thing that the agent produced is a message. */
  endedOnMessage = false;
  /** The raw events of the model call that is under way. */
  private provider?: ProviderEvents;

  constructor(readonly writer: AgentWriter) {}

  push(event: RunStreamEvent): void {
    if (event.type === 'raw_model_stream_event') this.readModel(event.data);
    else if (event.type === 'run_item_stream_event') this.readItem(event.item);
  }

  answer(callId: string, text: string): void {
    if (this.writer.calls.get(callId)?.phase === 'answered') return;
    const failed = isToolError(text);
    if (failed) this.writer.toolFailure(discardedError(callId));
    this.writer.result(callId, text, failed ? 'failed' : 'done');
  }

  private readModel(event: StreamEvent): void {
    const { writer } = this;
    // Responses repeats its last raw event after the call is done.
    if (event.type === 'model') return this.provider?.read(event.providerData?.rawModelEventSource, event.event);
    const provider = (this.provider ??= new ProviderEvents(writer.beginModelCall()));
    this.endedOnMessage = false;
    if (event.type === 'output_text_delta') writer.reply.say(event.delta);
    else if (event.type === 'response_done') {
      this.provider = undefined;
      writer.endModelCall({ usage: toTokenUsage(event.response.usage, provider.model) });
    }
  }

  /** Whole items fill in for models that stream no deltas. Results are the caller's to send. */
  private readItem({ type, rawItem: item }: RunItem): void {
    if (type === 'tool_approval_item') return;
    this.endedOnMessage = type === 'message_output_item';
    // An error handler can add a message after a result, with no model call.
    if (type === 'tool_call_output_item' || type === 'handoff_output_item') return void this.writer.newReply();
    const { reply } = this.writer;
    if (item.type === 'message' && !reply.spoke) reply.say(textOf(item.content));
    else if (item.type === 'reasoning' && !reply.reasoned) reply.reason(textOf(item.rawContent ?? item.content));
    else if (item.type === 'function_call') reply.endCall(item.callId, item.name, item.arguments);
    else if (item.type === 'computer_call')
      reply.endCall(item.callId, 'computer', { actions: item.actions ?? [item.action] });
    else if (item.type === 'shell_call') reply.endCall(item.callId, 'shell', item.action);
    else if (item.type === 'apply_patch_call') reply.endCall(item.callId, 'apply_patch', item.operation);
    else if (item.type === 'hosted_tool_call') {
      const id = item.id ?? randomUUID();
      reply.endCall(id, item.name, item.arguments, { providerExecuted: true });
      this.writer.result(id, item.output ?? item.status ?? '');
    }
    reply.endMessages();
  }
}

/** Stands for an error that the SDK discarded, so that at least the fact is logged. */
export function discardedError(callId: string): Error {
  const advice = 'The SDK discarded the error. To see it, give the tool an errorFunction.';
  return new Error(`The call ${JSON.stringify(callId)} failed. ${advice}`);
}
