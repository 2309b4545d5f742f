import { gateway, type LanguageModel } from 'ai';
import { withMethod, type ModelMeter } from '../../adapter/src/index.js';

/** The model, made to announce its calls. It is wrapped, since the SDK's callbacks cannot refuse a call. */
export function meteredModel(given: LanguageModel, meter: ModelMeter): LanguageModel {
  const model =
    typeof given === 'string' ? (globalThis.AI_SDK_DEFAULT_PROVIDER ?? gateway).languageModel(given) : given;
  return withMethod(model, 'doStream', async (options: { prompt: unknown }) => {
    await meter.begin({ provider: model.provider, model: model.modelId, prompt: options.prompt });
    try {
      return await model.doStream(options as never);
    } catch (error) {
      meter.end();
      throw error;
    }
  });
}
