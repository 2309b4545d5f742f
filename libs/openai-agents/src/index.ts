export { OpenAiAgentsAdapter } from './openai-agents.adapter.js';
export type { OpenAiAgentsOptions } from './types.js';
