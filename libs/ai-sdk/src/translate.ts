import type { TokenUsage } from '@ag-ui/core';
import type { LanguageModelCallEndEvent, TextStreamPart, ToolSet } from 'ai';
import { adapterError, finishReason, type AgentWriter } from '../../adapter/src/index.js';

/** Sends the events for one part of the SDK's stream, and throws if the part ends the run badly. */
export function translate(part: TextStreamPart<ToolSet>, writer: AgentWriter): void {
  switch (part.type) {
    case 'text-delta':
      return writer.reply.say(part.text);
    case 'reasoning-delta':
      return writer.reply.reason(part.text);
    case 'reasoning-end':
      return writer.reply.splitReasoning();
    case 'tool-input-start':
      return writer.reply.startCall(part.id, part.toolName, part);
    case 'tool-input-delta':
      return writer.reply.addArguments(part.id, part.delta);
    case 'tool-call':
      return writer.reply.endCall(part.toolCallId, part.toolName, part.input, part);
    case 'tool-result':
      if (!part.preliminary) writer.result(part.toolCallId, part.output);
      return;
    case 'tool-error':
      // Tools throw only safe errors by now. The rest is the SDK's complaint about a call, or a provider's tool.
      return writer.result(part.toolCallId, part.error instanceof Error ? part.error.message : part.error, 'failed');
    case 'tool-approval-response':
      if (!part.approved)
        writer.result(part.toolCall.toolCallId, part.reason ?? 'This call is not allowed.', 'not_run');
      return;
    case 'start-step':
    case 'reset-step':
      return void writer.nextStep();
    case 'finish-step':
      // Behind `other` is a word that the SDK does not know or, with some providers, no ending at all.
      writer.endModelCall({
        reason: finishReason(part.finishReason === 'other' ? part.rawFinishReason : part.finishReason),
      });
      return writer.finishStep();
    case 'error':
      throw part.error;
    case 'abort':
      writer.signal.throwIfAborted();
      throw adapterError('agent_timeout', part.reason);
    default:
      return;
  }
}

export function toTokenUsage({ provider, modelId, usage }: LanguageModelCallEndEvent): TokenUsage {
  return {
    provider,
    model: modelId,
    inputTokens: usage.inputTokens,
    outputTokens: usage.outputTokens,
    totalTokens: usage.totalTokens,
    reasoningTokens: usage.outputTokenDetails.reasoningTokens,
    cachedInputTokens: usage.inputTokenDetails.cacheReadTokens,
    cacheWriteInputTokens: usage.inputTokenDetails.cacheWriteTokens,
  };
}
