import type { TokenUsage } from '@ag-ui/core';
import type { InputProcessor } from '@mastra/core/processors';
import type { LanguageModelUsage } from '@mastra/core/stream';

export function toTokenUsage(usage: LanguageModelUsage, provider?: string, model?: string): TokenUsage {
  const { inputTokens, outputTokens, totalTokens, reasoningTokens, cachedInputTokens, cacheCreationInputTokens } =
    usage;
  const counts = { inputTokens, outputTokens, totalTokens, reasoningTokens, cachedInputTokens };
  return { provider, model, ...counts, cacheWriteInputTokens: cacheCreationInputTokens };
}

/** Reports each model call as it ends. The stream does so only after the step's tools, too late for a stopped run. */
export function usageProcessor(report: (usage: TokenUsage) => void): InputProcessor {
  return {
    id: 'agui-usage',
    processLLMResponse: ({ chunks, model, fromCache }) => {
      const finish = chunks.findLast(({ type }) => type === 'finish')?.payload;
      const usage = (finish as { output: { usage?: LanguageModelUsage } } | undefined)?.output.usage;
      if (usage && !fromCache) report(toTokenUsage(usage, model.provider, model.modelId));
    },
  };
}
