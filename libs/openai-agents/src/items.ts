import type { TokenUsage } from '@ag-ui/core';
import type { RunItem, protocol } from '@openai/agents';

/** The text of message content or of a tool's output. Media is named, not sent. */
export function textOf(content: unknown): string {
  if (typeof content === 'string') return content;
  if (Array.isArray(content)) return content.map(textOf).join('');
  const { type, text, refusal } = (content ?? {}) as { type?: string; text?: string; refusal?: string };
  return text ?? refusal ?? (type ? `[${type}]` : JSON.stringify(content ?? null));
}

export function toTokenUsage(usage: protocol.UsageData, model: string | undefined): TokenUsage {
  const { inputTokens, outputTokens, totalTokens, inputTokensDetails, outputTokensDetails } = usage;
  return {
    model,
    inputTokens,
    outputTokens,
    totalTokens,
    cachedInputTokens: [inputTokensDetails].flat()[0]?.cached_tokens,
    reasoningTokens: [outputTokensDetails].flat()[0]?.reasoning_tokens,
  };
}

/** The call that a run item answers, and with what. */
export function resultIn({ type, rawItem }: RunItem): { callId: string; text: string } | undefined {
  if (type !== 'tool_call_output_item' && type !== 'handoff_output_item') return undefined;
  return { callId: rawItem.callId, text: textOf(rawItem.output) };
}
