import type { Interrupt } from '@ag-ui/core';
import type { ChunkType } from '@mastra/core/stream';
import { getTransformedToolPayload, isValidationError, type ToolPayloadTransformPhase } from '@mastra/core/tools';
import {
  declinedResult,
  LoopOutput,
  type AgentWriter,
  type LoopMessage,
  type ReplyWriter,
} from '../../adapter/src/index.js';
import { isBlock } from './endings.js';
import { processedMessages, stepReason, STRUCTURING, SUBAGENT_PREFIX } from './internals.js';
import { keepOutput, replyTexts } from './processors.js';

type StepFinishPayload = Extract<ChunkType, { type: 'step-finish' }>['payload'];

/** Sends the events for one agent's chunks. Those of a subagent arrive inside `tool-output` chunks. */
export class Translator {
  private readonly subagents = new Map<string, Translator>();
  /** The text of each reply that a processor may still change. */
  private readonly streamed = new Map<ReplyWriter, string>();
  /** The last step was not the agent's final one. */
  private continues = false;

  constructor(
    private readonly writer: AgentWriter,
    private readonly interruptsOf: (toolCallId: string) => Interrupt[],
    private readonly output = new LoopOutput(writer),
  ) {}

  translate(chunk: ChunkType): void {
    const { writer, output } = this;
    if (chunk.metadata?.from === STRUCTURING) return;
    if (isBlock(chunk)) this.block();
    switch (chunk.type) {
      case 'text-start':
        return output.startText(chunk.payload.id, chunk.payload.providerMetadata);
      case 'text-delta':
        if (output.say(chunk.payload.id, chunk.payload.text))
          this.streamed.set(writer.reply, (this.streamed.get(writer.reply) ?? '') + chunk.payload.text);
        return;
      case 'text-end':
        return output.endText(chunk.payload.providerMetadata);
      case 'reasoning-delta':
        return writer.reply.reason(chunk.payload.text);
      case 'reasoning-end':
        return writer.reply.splitReasoning();
      case 'source':
        return output.cite(chunk.payload);
      case 'file': {
        const { data, mimeType } = chunk.payload;
        return output.file(typeof data === 'string' ? data : Buffer.from(data).toString('base64'), mimeType);
      }
      case 'tool-call-input-streaming-start':
        return writer.reply.startCall(chunk.payload.toolCallId, chunk.payload.toolName, chunk.payload);
      case 'tool-call-delta':
        // Arguments that a transform redacts are sent whole, with the call.
        if (getTransformedToolPayload(chunk.metadata, 'display', 'input-delta')) return;
        return writer.reply.addArguments(chunk.payload.toolCallId, chunk.payload.argsTextDelta);
      case 'tool-call': {
        const args = displayed(chunk, 'input-available', chunk.payload.args);
        return output.call(chunk.payload, typeof args === 'string' ? JSON.stringify(args) : args);
      }
      case 'tool-output':
        return this.forward(chunk.payload.toolCallId, chunk.payload.toolName ?? '', chunk.payload.output as ChunkType);
      case 'tool-result': {
        const { toolCallId, result, preliminary, isError } = chunk.payload;
        if (preliminary) return;
        // Beside its text, a subagent's result holds Mastra's bookkeeping.
        const text = this.endSubagent(toolCallId) ? (result as { text?: string } | null)?.text : undefined;
        const failed = isError || isValidationError(result);
        return output.result(toolCallId, displayed(chunk, 'output-available', text ?? result), failed);
      }
      case 'tool-error': {
        const { toolCallId, error } = chunk.payload;
        // Mastra passes on a copy of each error, so its class does not say whether it is safe.
        const message = writer.failures.get(toolCallId) ?? writer.toolFailure(error).message;
        this.endSubagent(toolCallId, message);
        return output.result(toolCallId, message, true);
      }
      case 'tool-output-denied':
        return writer.result(chunk.payload.toolCallId, declinedResult(chunk.payload.approval.reason), 'not_run');
      case 'step-start':
        // A fallback model begins without the step before it having ended.
        if (output.inStep) this.streamed.delete(writer.reply);
        return output.startStep();
      case 'tool-call-approval':
      case 'tool-call-suspended':
        return writer.endModelCall();
      case 'step-finish':
        return this.endStep(chunk.payload);
      case 'finish': {
        const processed = writer.subagentRunId && processedMessages(chunk.payload);
        return processed ? this.keep(processed) : undefined;
      }
      default:
        return;
    }
  }

  /** Brings the streamed text into line with the agent's messages as its output processors left them. */
  keep(messages: LoopMessage[]): void {
    keepOutput(this.streamed, messages);
    this.streamed.clear();
  }

  /** The replies since `keep`, less those whose text is among the messages that the processors have `passed`. */
  unchecked(passed: LoopMessage[] = []): ReplyWriter[] {
    const texts = replyTexts(passed);
    return [...this.streamed].flatMap(([reply, text]) => (texts.includes(text) ? [] : reply));
  }

  uncheckedOfSubagents(): ReplyWriter[] {
    return [...this.subagents.values()].flatMap((each) => [...each.unchecked(), ...each.uncheckedOfSubagents()]);
  }

  /** Ends the subagent that runs under a call, and says whether there was one. */
  endSubagent(toolCallId: string, error?: string, interrupts = this.interruptsOf(toolCallId)): boolean {
    const subagent = this.subagents.get(toolCallId);
    if (!subagent) return false;
    for (const inner of subagent.subagents.keys()) subagent.endSubagent(inner, error, interrupts);
    if (error !== undefined) subagent.writer.fail(error);
    else if (interrupts.length > 0) subagent.writer.suspend(interrupts);
    else subagent.writer.finish();
    return this.subagents.delete(toolCallId);
  }

  private forward(callId: string, toolName: string, chunk: ChunkType): void {
    if (!toolName.startsWith(SUBAGENT_PREFIX) || !chunk?.type) return;
    if (!this.subagents.has(callId)) {
      // Mastra's run id stays the same when a subagent resumes.
      const writer = this.writer.subagent(toolName.slice(SUBAGENT_PREFIX.length), { callId, id: chunk.runId });
      this.subagents.set(callId, new Translator(writer, this.interruptsOf));
    }
    this.subagents.get(callId)!.translate(chunk);
  }

  private endStep(step: StepFinishPayload): void {
    const { stepResult, metadata } = step;
    if (stepReason(step) === 'retry' && this.output.inStep) this.discardAttempt();
    this.continues = Boolean(stepResult.isContinued);
    this.output.endStep({ rawReason: stepResult.rawReason, providerMetadata: metadata.providerMetadata });
  }

  /** A tripwire in a step is about that step, and one after the last is about the whole result. */
  private block(): void {
    if (this.output.inStep) this.discardAttempt();
    else if (!this.continues) {
      for (const reply of this.streamed.keys()) reply.withdraw();
      this.streamed.clear();
    }
  }

  private discardAttempt(): void {
    this.streamed.delete(this.writer.reply);
    this.output.discardAttempt();
  }
}

/** A tool's payload as its `transform` wants it displayed. */
function displayed(chunk: ChunkType, phase: ToolPayloadTransformPhase, payload: unknown): unknown {
  const state = getTransformedToolPayload(chunk.metadata, 'display', phase);
  return state ? state.transformed : payload;
}
