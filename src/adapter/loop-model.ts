import type { LoopMessage } from './loop-messages.js';

/** A language model of the AI SDK's provider packages. */
export interface LoopModel {
  specificationVersion: string;
  provider: string;
  supportedUrls: Record<string, RegExp[]> | PromiseLike<Record<string, RegExp[]>>;
  doStream(call: { prompt: LoopMessage[] }): unknown;
}

/** The model, with its prompt changed after the framework is done with it. One that is named by a string stays as it is. */
export function withPrompt<T>(
  model: T,
  change: (prompt: LoopMessage[], model: LoopModel) => Promise<LoopMessage[]>,
): T {
  if (typeof model !== 'object') return model;
  return new Proxy(model as LoopModel, {
    get: (target, key) => {
      if (key === 'doStream')
        return async (call: { prompt: LoopMessage[] }) =>
          target.doStream({ ...call, prompt: await change(call.prompt, target) });
      const value: unknown = Reflect.get(target, key);
      // Bound, since methods may use private fields.
      return typeof value === 'function' && key !== 'constructor' ? value.bind(target) : value;
    },
  }) as T;
}
