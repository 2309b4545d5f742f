import type { TokenUsage } from '@ag-ui/core';
import type { LanguageModelCallEndEvent, TextStreamPart, ToolSet } from 'ai';
import { adapterError, endingError, type AgentWriter, type LoopOutput } from '../../adapter/src/index.js';

/** Sends the events for one part of the SDK's stream, and throws if the part ends the run badly. */
export function translate(part: TextStreamPart<ToolSet>, writer: AgentWriter, output: LoopOutput): void {
  switch (part.type) {
    case 'text-start':
      return output.startText(part.id, part.providerMetadata);
    case 'text-delta':
      return void output.say(part.id, part.text);
    case 'text-end':
      return output.endText(part.providerMetadata);
    case 'reasoning-delta':
      return writer.reply.reason(part.text);
    case 'reasoning-end':
      return writer.reply.splitReasoning();
    case 'source':
      return output.cite(part);
    case 'file':
      return output.file(part.file.base64, part.file.mediaType);
    case 'tool-input-start':
      return writer.reply.startCall(part.id, part.toolName, part);
    case 'tool-input-delta':
      return writer.reply.addArguments(part.id, part.delta);
    case 'tool-call':
      return output.call(part, part.input);
    case 'tool-result':
      if (!part.preliminary) output.result(part.toolCallId, part.output);
      return;
    case 'tool-error':
      // Tools throw only safe errors by now. The rest is the SDK's complaint about a call, or a provider's tool.
      return output.result(part.toolCallId, part.error instanceof Error ? part.error.message : part.error, true);
    case 'tool-approval-response':
      if (!part.approved)
        writer.result(part.toolCall.toolCallId, part.reason ?? 'This call is not allowed.', 'not_run');
      return;
    case 'start-step':
    case 'reset-step':
      return output.startStep();
    case 'finish-step': {
      output.endStep({ rawReason: part.rawFinishReason, providerMetadata: part.providerMetadata });
      const error = endingError(part.finishReason, part.rawFinishReason);
      if (error) throw error;
      return;
    }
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
