import { randomUUID } from 'node:crypto';
import type { TokenUsage } from '@ag-ui/core';
import type { RunItem, RunStreamEvent, StreamEvent } from '@openai/agents';
import { ModelStep, resultEvent, type Emit } from '../../../src/index.js';
import { textOf, toTokenUsage } from './items.js';
import { ProviderEvents } from './provider-events.js';

/** Turns one agent's SDK stream into AG-UI events. */
export class Translator {
  /** Whether the newest thing that the agent produced is a message. */
  endedOnMessage = false;
  private readonly calls = new Set<string>();
  private step?: { events: ModelStep; provider: ProviderEvents; done: boolean };

  constructor(
    private readonly emit: Emit,
    private readonly addUsage: (usage: TokenUsage) => void,
  ) {}

  push(event: RunStreamEvent): void {
    if (event.type === 'raw_model_stream_event') this.readModel(event.data);
    else if (event.type === 'run_item_stream_event') this.readItem(event.item);
  }

  made(toolCallId: string): boolean {
    return this.calls.has(toolCallId);
  }

  answer(toolCallId: string, content: string): void {
    this.emit(resultEvent(toolCallId, content));
  }

  private readModel(event: StreamEvent): void {
    // Responses repeats its last raw event after the step is done.
    if (event.type === 'model' && this.step?.done) return;
    if (this.step?.done) this.step = undefined;
    const step = this.currentStep();
    this.endedOnMessage = false;
    if (event.type === 'output_text_delta') step.events.say(event.delta);
    else if (event.type === 'model') step.provider.read(event.providerData?.rawModelEventSource, event.event);
    else if (event.type === 'response_done') {
      step.done = true;
      step.events.endMessages();
      // The SDK reports zeros when the provider reported nothing.
      if (event.response.usage.totalTokens > 0) this.addUsage(toTokenUsage(event.response.usage, step.provider.model));
    }
  }

  /** Whole items fill in for models that stream no deltas. Results are the caller's to send. */
  private readItem({ type, rawItem: item }: RunItem): void {
    if (type === 'tool_approval_item') return;
    this.endedOnMessage = type === 'message_output_item';
    if (type === 'tool_call_output_item' || type === 'handoff_output_item') this.step = undefined;
    const { events } = this.currentStep();
    if (item.type === 'message' && !events.spoke) events.say(textOf(item.content));
    else if (item.type === 'reasoning' && !events.reasoned) events.reason(textOf(item.rawContent ?? item.content));
    else if (item.type === 'function_call') this.call(item.callId, item.name, item.arguments);
    else if (item.type === 'computer_call')
      this.call(item.callId, 'computer', JSON.stringify({ actions: item.actions ?? [item.action] }));
    else if (item.type === 'shell_call') this.call(item.callId, 'shell', JSON.stringify(item.action));
    else if (item.type === 'apply_patch_call') this.call(item.callId, 'apply_patch', JSON.stringify(item.operation));
    else if (item.type === 'hosted_tool_call') {
      const id = item.id ?? randomUUID();
      this.call(id, item.name, item.arguments ?? '{}');
      this.answer(id, item.output ?? item.status ?? '');
    }
    events.endMessages();
  }

  private call(id: string, name: string, args: string): void {
    this.calls.add(id);
    this.currentStep().events.endCall(id, name, args);
  }

  private currentStep(): NonNullable<Translator['step']> {
    if (this.step) return this.step;
    const events = new ModelStep(this.emit);
    return (this.step = { events, provider: new ProviderEvents(events), done: false });
  }
}
