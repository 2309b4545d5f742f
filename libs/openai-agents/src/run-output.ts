import { getTransferMessage, type AgentInputItem, type RunStreamEvent } from '@openai/agents';
import { MISSING_RESULTS, parseArguments } from '../../../src/index.js';
import { resultItem } from './history.js';
import { resultIn } from './items.js';
import type { Translator } from './translator.js';
import type { AnyAgent, FunctionCall } from './types.js';

/**
 * Collects a run's native items, and sends each call's result once. The SDK's own lists do not serve: they omit
 * waiting calls, and a handoff's input filter removes items from them.
 */
export class RunOutput {
  readonly items: AgentInputItem[] = [];
  /** Calls whose result comes in a later run. Whatever the SDK reports for them is a placeholder. */
  readonly waiting = new Set<string>();
  private readonly unanswered = new Map<string, FunctionCall>();
  private readonly sent = new Map<string, string>();
  private handoffCallId?: string;

  constructor(private readonly translator: Translator) {}

  push(event: RunStreamEvent): void {
    this.translator.push(event);
    if (event.type === 'raw_model_stream_event') return;
    if (event.type === 'agent_updated_stream_event') return this.handedOver(event.agent);
    const { item } = event;
    if (item.type === 'tool_approval_item') return;
    if (item.type === 'handoff_call_item') this.handoffCallId ??= item.rawItem.callId;
    const result = resultIn(item);
    if (result) {
      if (this.waiting.has(result.callId)) return;
      this.unanswered.delete(result.callId);
      this.send(result.callId, result.text);
    }
    const { rawItem } = item;
    if (rawItem.type !== 'function_call') return void this.items.push(rawItem);
    this.unanswered.set(rawItem.callId, rawItem);
    // Some providers refuse a history with broken arguments, for good.
    this.items.push(parseArguments(rawItem.arguments) ? rawItem : { ...rawItem, arguments: '{}' });
  }

  /** The SDK's stream holds a step's results until its slowest tool ends; a stop in between would lose them. */
  toolEnded(callId: string, text: string): void {
    if (this.unanswered.has(callId) && !this.waiting.has(callId)) this.send(callId, text);
  }

  answer(call: FunctionCall, text: string): void {
    this.unanswered.delete(call.callId);
    this.send(call.callId, text);
    this.items.push(resultItem(call, this.sent.get(call.callId) ?? text));
  }

  /** Answers the calls that the SDK dropped, such as a step's second handoff. */
  settle(): void {
    for (const call of this.unanswered.values()) {
      if (!this.waiting.has(call.callId)) this.answer(call, MISSING_RESULTS.not_run);
    }
  }

  private handedOver(agent: AnyAgent): void {
    if (this.handoffCallId) this.send(this.handoffCallId, getTransferMessage(agent));
    this.handoffCallId = undefined;
    this.settle();
  }

  private send(callId: string, text: string): void {
    if (this.sent.has(callId)) return;
    this.sent.set(callId, text);
    this.translator.answer(callId, text);
  }
}
