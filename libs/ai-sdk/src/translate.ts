import type { TokenUsage } from '@ag-ui/core';
import type { LanguageModelCallEndEvent, TextStreamPart, ToolSet } from 'ai';
import { adapterError } from '../../../src/index.js';
import type { Lane } from '../../tool-loop/src/index.js';

/** Sends the events for one part of the SDK's stream, and throws if the part ends the run badly. */
export function translate(part: TextStreamPart<ToolSet>, lane: Lane): void {
  const { speaker } = lane;
  switch (part.type) {
    case 'text-delta':
      return speaker.step.say(part.text);
    case 'reasoning-delta':
      return speaker.step.reason(part.text);
    case 'reasoning-end':
      return speaker.endReasoning();
    case 'tool-input-start':
      return speaker.step.startCall(part.id, part.toolName);
    case 'tool-input-delta':
      return speaker.step.addArguments(part.id, part.delta);
    case 'tool-call':
      return speaker.endCall(part.toolCallId, part.toolName, part.input);
    case 'tool-result':
      if (!part.preliminary) lane.report(part.toolCallId, part.output);
      return;
    case 'tool-error':
      // Tools throw only safe errors by now. The rest is the SDK's complaint about a call, or a provider's tool.
      return lane.report(part.toolCallId, part.error instanceof Error ? part.error.message : part.error);
    case 'tool-approval-response':
      if (!part.approved) lane.report(part.toolCall.toolCallId, part.reason ?? 'This call is not allowed.');
      return;
    case 'start-step':
    case 'reset-step':
      return speaker.startStep();
    case 'finish-step':
      return speaker.finishStep();
    case 'error':
      throw part.error;
    case 'abort':
      lane.signal.throwIfAborted();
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
