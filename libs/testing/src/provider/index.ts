export { anthropic } from './anthropic/format.js';
export { gemini } from './gemini/format.js';
export { MockProvider, type MockProviderOptions } from './mock-provider.js';
export type * from './model.js';
export { openAiChat } from './openai/chat.js';
export { openAiResponses } from './openai/responses.js';
