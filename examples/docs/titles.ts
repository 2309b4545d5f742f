import { generateText, type LanguageModel } from 'ai';
import type { AguiTitleWriter } from 'nestjs-agui';

export function titlesBy(model: LanguageModel): AguiTitleWriter {
  return async ({ text, signal }) => {
    const prompt = `Give this request a title of at most six words:\n${text.slice(0, 2000)}`;
    return (await generateText({ model, prompt, abortSignal: signal })).text;
  };
}
