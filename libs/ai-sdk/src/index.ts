export { agentTool, type AgentToolOptions } from './agent-tool.js';
export { AiSdkAdapter } from './ai-sdk.adapter.js';
export type { AiSdkAgent, AiSdkOptions } from './types.js';
