export { gemini } from './gemini.js';
export { MockProvider, type MockProviderOptions } from './mock-provider.js';
export type * from './model.js';
