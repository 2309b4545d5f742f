import type { TokenUsage } from '@ag-ui/core';
import type { InputProcessor } from '@mastra/core/processors';
import type { LanguageModelUsage } from '@mastra/core/stream';
import { ModelMeter, type AgentWriter } from '../../adapter/src/index.js';

function toTokenUsage(usage: LanguageModelUsage, provider?: string, model?: string): TokenUsage {
  const { inputTokens, outputTokens, totalTokens, reasoningTokens, cachedInputTokens, cacheCreationInputTokens } =
    usage;
  const counts = { inputTokens, outputTokens, totalTokens, reasoningTokens, cachedInputTokens };
  return { provider, model, ...counts, cacheWriteInputTokens: cacheCreationInputTokens };
}

/** Announces one agent's model calls, and counts each as it ends. The stream does so only after the step's tools. */
export function usageProcessor(writer: AgentWriter): InputProcessor {
  const meter = new ModelMeter(writer);
  return {
    id: 'agui-usage',
    async processLLMRequest({ model, prompt, abort }) {
      await meter
        .begin({ provider: model.provider, model: model.modelId, prompt })
        .catch(() => abort('The run has ended.'));
      return undefined;
    },
    processLLMResponse({ chunks, model, fromCache }) {
      if (fromCache) return meter.discard();
      const finish = chunks.findLast(({ type }) => type === 'finish')?.payload;
      const usage = (finish as { output: { usage?: LanguageModelUsage } } | undefined)?.output.usage;
      meter.end(usage && toTokenUsage(usage, model.provider, model.modelId));
    },
  };
}
