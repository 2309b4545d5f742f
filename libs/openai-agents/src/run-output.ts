import { getTransferMessage, type AgentInputItem, type RunStreamEvent } from '@openai/agents';
import { MISSING_RESULTS, usableArguments, type AgentWriter } from '../../adapter/src/index.js';
import { resultItem } from './history.js';
import { resultIn } from './items.js';
import { Translator } from './translator.js';
import type { AnyAgent, FunctionCall } from './types.js';

/**
 * Collects a run's native items. The SDK's own lists do not serve: they omit waiting calls, and a handoff's input
 * filter removes items from them.
 */
export class RunOutput {
  readonly items: AgentInputItem[] = [];
  /** The calls that have no result among the items, with the result that clients already have. */
  private readonly unanswered = new Map<string, { call: FunctionCall; sent?: string }>();
  private readonly translator: Translator;
  private handoffCallId?: string;

  constructor(private readonly writer: AgentWriter) {
    this.translator = new Translator(writer);
  }

  push(event: RunStreamEvent): void {
    this.translator.push(event);
    if (event.type === 'raw_model_stream_event') return;
    if (event.type === 'agent_updated_stream_event') return this.handedOver(event.agent);
    const { item } = event;
    if (item.type === 'tool_approval_item') return;
    if (item.type === 'handoff_call_item') this.handoffCallId ??= item.rawItem.callId;
    const result = resultIn(item);
    if (result) {
      if (this.writer.isDeferred(result.callId)) return;
      this.unanswered.delete(result.callId);
      this.translator.answer(result.callId, result.text);
    }
    const { rawItem } = item;
    if (rawItem.type !== 'function_call') return void this.items.push(rawItem);
    this.unanswered.set(rawItem.callId, { call: rawItem });
    this.items.push({ ...rawItem, arguments: usableArguments(rawItem.arguments) });
  }

  /** The SDK's stream holds a step's results until its slowest tool ends; a stop in between would lose them. */
  toolEnded(callId: string, text: string): void {
    const open = this.unanswered.get(callId);
    if (open) this.translator.answer(callId, (open.sent ??= text));
  }

  /** Gives a call a result that the SDK's stream does not hold. */
  answer(call: FunctionCall, text: string): void {
    this.unanswered.delete(call.callId);
    this.translator.answer(call.callId, text);
    this.items.push(resultItem(call, text));
  }

  /** Answers the calls that the SDK dropped, such as a step's second handoff. */
  answerDropped(): void {
    for (const { call, sent } of this.unanswered.values()) {
      if (this.writer.isDeferred(call.callId)) continue;
      this.writer.result(call.callId, MISSING_RESULTS.not_run, 'not_run');
      this.answer(call, sent ?? MISSING_RESULTS.not_run);
    }
  }

  private handedOver(agent: AnyAgent): void {
    if (this.handoffCallId) this.toolEnded(this.handoffCallId, getTransferMessage(agent));
    this.handoffCallId = undefined;
    this.answerDropped();
  }
}
