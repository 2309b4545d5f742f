import {
  getTransferMessage,
  type AgentInputItem,
  type RunStreamEvent,
  type Tool,
  type ToolGuardrailFunctionOutput,
} from '@openai/agents';
import { MISSING_RESULTS, usableArguments, type AgentWriter } from '../../adapter/src/index.js';
import { resultItem } from './history.js';
import { caughtUp } from './internals.js';
import { outputText, resultIn } from './items.js';
import { Translator } from './translator.js';
import type { AnyAgent, FunctionCall } from './types.js';

const WITHHELD = 'A guardrail withheld this result.';

/**
 * Collects a run's native items. The SDK's own lists do not serve: they omit waiting calls, and a handoff's input
 * filter removes items from them.
 */
export class RunOutput {
  readonly items: AgentInputItem[] = [];
  readonly translator: Translator;
  /** The calls that have no result among the items, with the result that clients already have. */
  private readonly unanswered = new Map<string, { call: FunctionCall; sent?: string }>();
  /** Results that may be the agent's answer, which its output guardrails have yet to see. */
  private readonly held = new Map<string, string>();
  private handoffCallId?: string;
  /** The agent that has the conversation. */
  speaker?: AnyAgent;

  constructor(
    private readonly writer: AgentWriter,
    private readonly hasOutputGuardrails: boolean,
  ) {
    this.translator = new Translator(writer);
    writer.noteUnchecked(() => (this.speaker && this.isGuarded(this.speaker) ? this.translator.answerSoFar : []));
  }

  push(event: RunStreamEvent): void {
    if (this.held.size > 0 && event.type === 'raw_model_stream_event') this.release();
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
      this.send(result.callId, result.text, 'agent' in item ? item.agent : undefined);
    }
    const { rawItem } = item;
    if (rawItem.type !== 'function_call') return void this.items.push(rawItem);
    this.unanswered.set(rawItem.callId, { call: rawItem });
    this.items.push({ ...rawItem, arguments: usableArguments(rawItem.arguments) });
  }

  /**
   * The tool, made to report each result once its guardrails have passed it. The SDK's stream holds a step's results
   * until its slowest tool ends, and a stop in between would lose them.
   */
  watch(tool: Tool): Tool {
    if (tool.type !== 'function') return tool;
    const { inputGuardrails = [], outputGuardrails = [] } = tool;
    return {
      ...tool,
      inputGuardrails: inputGuardrails.map((guardrail) => ({
        ...guardrail,
        run: async (data) => this.judged(data.toolCall.callId, await guardrail.run(data), 'not_run'),
      })),
      outputGuardrails: [
        ...outputGuardrails.map((guardrail): typeof guardrail => ({
          ...guardrail,
          run: async (data) => this.judged(data.toolCall.callId, await guardrail.run(data), 'done'),
        })),
        {
          type: 'tool_output',
          name: 'nestjs-agui',
          run: async ({ toolCall, output, agent }) => {
            this.toolEnded(toolCall.callId, outputText(output), agent);
            return { behavior: { type: 'allow' } };
          },
        },
      ],
    };
  }

  /** Sends the held results, once the agent has gone on or ended. */
  release(): void {
    for (const [callId, text] of this.held) this.translator.answer(callId, text);
    this.held.clear();
  }

  /** Takes back the agent's answer, whether that is text or a tool's result. */
  withdraw(): void {
    if (this.held.size === 0) this.translator.withdraw();
    for (const callId of this.held.keys()) this.held.set(callId, WITHHELD);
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
      this.writer.missingResult(call.callId, 'not_run');
      this.answer(call, sent ?? MISSING_RESULTS.not_run);
    }
  }

  private async judged(
    callId: string,
    verdict: ToolGuardrailFunctionOutput,
    status: 'not_run' | 'done',
  ): Promise<ToolGuardrailFunctionOutput> {
    const { behavior } = verdict;
    if (!behavior || behavior.type === 'allow') return verdict;
    await caughtUp();
    const fixed = status === 'done' ? WITHHELD : 'A guardrail stopped this call.';
    const text = behavior.type === 'rejectContent' ? behavior.message : fixed;
    this.writer.result(callId, text, status);
    this.toolEnded(callId, text);
    return verdict;
  }

  private toolEnded(callId: string, text: string, agent?: AnyAgent): void {
    const open = this.unanswered.get(callId);
    if (open) this.send(callId, (open.sent ??= text), agent);
  }

  private send(callId: string, text: string, agent?: AnyAgent): void {
    const mayBeAnswer = agent !== undefined && agent.toolUseBehavior !== 'run_llm_again';
    if (mayBeAnswer && this.isGuarded(agent)) this.held.set(callId, text);
    else this.translator.answer(callId, text);
  }

  private isGuarded(agent: AnyAgent): boolean {
    return this.hasOutputGuardrails || agent.outputGuardrails.length > 0;
  }

  private handedOver(agent: AnyAgent): void {
    this.speaker = agent;
    this.release();
    if (this.handoffCallId) this.toolEnded(this.handoffCallId, getTransferMessage(agent));
    this.handoffCallId = undefined;
    this.answerDropped();
  }
}
