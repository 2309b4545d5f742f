export type * from '../../../src/protocol/views.js';
export { AguiClient } from './agui-client.js';
export { AguiHttpAgent, type AguiHttpAgentConfig } from './agui-http-agent.js';
export { AguiHttpError } from './http-error.js';
export type { RejoinOptions } from './rejoining-stream.js';
export type { AguiClientConfig, AguiHeaders } from './transport.js';
