import type { TokenUsage } from '@ag-ui/core';
import type { UsageMetadata } from '@langchain/core/messages';

export function usageOf(usage: UsageMetadata): TokenUsage {
  return {
    inputTokens: usage.input_tokens,
    outputTokens: usage.output_tokens,
    totalTokens: usage.total_tokens,
    reasoningTokens: usage.output_token_details?.reasoning,
    cachedInputTokens: usage.input_token_details?.cache_read,
    cacheWriteInputTokens: usage.input_token_details?.cache_creation,
  };
}
