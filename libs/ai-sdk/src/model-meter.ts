import type { TokenUsage } from '@ag-ui/core';
import { gateway, type LanguageModel } from 'ai';
import type { OpenModelCall } from '../../../src/index.js';
import { withMethod, type AgentWriter } from '../../adapter/src/index.js';

/** Announces and counts the model calls of one agent, which come one after another. */
export class ModelMeter {
  private call?: OpenModelCall;

  constructor(private readonly writer: AgentWriter) {}

  /** The model is wrapped, since the SDK's callbacks cannot refuse a call. */
  watch(given: LanguageModel): LanguageModel {
    const model =
      typeof given === 'string' ? (globalThis.AI_SDK_DEFAULT_PROVIDER ?? gateway).languageModel(given) : given;
    return withMethod(model, 'doStream', async (options: { prompt: unknown }) => {
      // An attempt that has failed has not ended.
      this.call?.end();
      const { provider, modelId } = model;
      this.call = await this.writer.beforeModelCall({ provider, model: modelId, prompt: options.prompt });
      try {
        return await model.doStream(options as never);
      } catch (error) {
        this.call.end();
        throw error;
      }
    });
  }

  end(usage: TokenUsage): void {
    if (this.call) this.call.end(usage);
    else this.writer.addUsage(usage);
  }
}
