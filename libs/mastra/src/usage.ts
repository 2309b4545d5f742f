import type { TokenUsage } from '@ag-ui/core';
import type { InputProcessor } from '@mastra/core/processors';
import type { LanguageModelUsage } from '@mastra/core/stream';
import type { OpenModelCall } from '../../../src/index.js';
import type { AgentWriter } from '../../adapter/src/index.js';

function toTokenUsage(usage: LanguageModelUsage, provider?: string, model?: string): TokenUsage {
  const { inputTokens, outputTokens, totalTokens, reasoningTokens, cachedInputTokens, cacheCreationInputTokens } =
    usage;
  const counts = { inputTokens, outputTokens, totalTokens, reasoningTokens, cachedInputTokens };
  return { provider, model, ...counts, cacheWriteInputTokens: cacheCreationInputTokens };
}

/** Announces one agent's model calls, and counts each as it ends. The stream does so only after the step's tools. */
export function usageProcessor(writer: AgentWriter): InputProcessor {
  let call: OpenModelCall | undefined;
  return {
    id: 'agui-usage',
    async processLLMRequest({ model, prompt, abort }) {
      // A call that has failed has not ended.
      call?.end();
      call = await writer
        .beforeModelCall({ provider: model.provider, model: model.modelId, prompt })
        .catch(() => abort('The run has ended.'));
      return undefined;
    },
    processLLMResponse({ chunks, model, fromCache }) {
      if (fromCache) return call?.discard();
      const finish = chunks.findLast(({ type }) => type === 'finish')?.payload;
      const usage = (finish as { output: { usage?: LanguageModelUsage } } | undefined)?.output.usage;
      call?.end(usage && toTokenUsage(usage, model.provider, model.modelId));
    },
  };
}
