import type { Interrupt, TokenUsage } from '@ag-ui/core';
import type { ChunkType } from '@mastra/core/stream';
import { getTransformedToolPayload, isValidationError, type ToolPayloadTransformPhase } from '@mastra/core/tools';
import { declinedResult, type AgentWriter } from '../../adapter/src/index.js';
import { toTokenUsage } from './usage.js';

const SUBAGENT_PREFIX = 'agent-';

/** Sends the events for one agent's chunks. Those of a subagent arrive inside `tool-output` chunks. */
export class Translator {
  private readonly subagents = new Map<string, Translator>();
  /** A subagent's step whose usage is not counted yet. One that resumes was counted when it paused. */
  private uncounted = false;

  constructor(
    private readonly writer: AgentWriter,
    private readonly interruptsOf: (toolCallId: string) => Interrupt[],
  ) {}

  translate(chunk: ChunkType): void {
    const { writer } = this;
    switch (chunk.type) {
      case 'text-delta':
        return writer.reply.say(chunk.payload.text);
      case 'reasoning-delta':
        return writer.reply.reason(chunk.payload.text);
      case 'reasoning-end':
        return writer.reply.splitReasoning();
      case 'tool-call-input-streaming-start':
        return writer.reply.startCall(chunk.payload.toolCallId, chunk.payload.toolName, chunk.payload);
      case 'tool-call-delta':
        // Arguments that a transform redacts are sent whole, with the call.
        if (getTransformedToolPayload(chunk.metadata, 'display', 'input-delta')) return;
        return writer.reply.addArguments(chunk.payload.toolCallId, chunk.payload.argsTextDelta);
      case 'tool-call': {
        const { toolCallId, toolName, args } = chunk.payload;
        const json = JSON.stringify(displayed(chunk, 'input-available', args) ?? {});
        return writer.reply.endCall(toolCallId, toolName, json, chunk.payload);
      }
      case 'tool-output':
        return this.forward(chunk.payload.toolCallId, chunk.payload.toolName ?? '', chunk.payload.output as ChunkType);
      case 'tool-result': {
        const { toolCallId, result, preliminary, isError } = chunk.payload;
        if (preliminary) return;
        // Beside its text, a subagent's result holds Mastra's bookkeeping.
        const text = this.endSubagent(toolCallId) ? (result as { text?: string } | null)?.text : undefined;
        const status = isError || isValidationError(result) ? 'failed' : 'done';
        return writer.result(toolCallId, displayed(chunk, 'output-available', text ?? result), status);
      }
      case 'tool-error': {
        const { toolCallId, error } = chunk.payload;
        // Mastra passes on a copy of each error, so its class does not say whether it is safe.
        const message = writer.failures.get(toolCallId) ?? writer.toolFailure(error).message;
        this.endSubagent(toolCallId, message);
        return writer.result(toolCallId, message, 'failed');
      }
      case 'tool-output-denied':
        return writer.result(chunk.payload.toolCallId, declinedResult(chunk.payload.approval.reason), 'not_run');
      case 'step-start':
        this.uncounted = writer.subagentRunId !== undefined;
        return void writer.nextStep();
      case 'tool-call-approval':
      case 'tool-call-suspended':
        return this.endModelCall(chunk.payload.usage && toTokenUsage(chunk.payload.usage));
      case 'step-finish': {
        const model = chunk.payload.metadata.modelMetadata as { modelProvider?: string; modelId?: string } | undefined;
        this.endModelCall(toTokenUsage(chunk.payload.output.usage, model?.modelProvider, model?.modelId));
        return writer.finishStep();
      }
      default:
        return;
    }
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

  private endModelCall(usage: TokenUsage | undefined): void {
    this.writer.endModelCall({ usage: this.uncounted ? usage : undefined });
    if (usage) this.uncounted = false;
  }
}

/** A tool's payload as its `transform` wants it displayed. */
function displayed(chunk: ChunkType, phase: ToolPayloadTransformPhase, payload: unknown): unknown {
  const state = getTransformedToolPayload(chunk.metadata, 'display', phase);
  return state ? state.transformed : payload;
}
