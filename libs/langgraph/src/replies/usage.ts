import type { TokenUsage } from '@ag-ui/core';
import type { UsageMetadata } from '@langchain/core/messages';

/** `metadata` is the model run's, where LangChain names provider and model. */
export function usageOf(usage: UsageMetadata, metadata: Record<string, unknown> | undefined): TokenUsage {
  return {
    provider: metadata?.ls_provider as string | undefined,
    model: metadata?.ls_model_name as string | undefined,
    inputTokens: usage.input_tokens,
    outputTokens: usage.output_tokens,
    totalTokens: usage.total_tokens,
    reasoningTokens: usage.output_token_details?.reasoning,
    cachedInputTokens: usage.input_token_details?.cache_read,
    cacheWriteInputTokens: usage.input_token_details?.cache_creation,
  };
}
