export { GoogleAdkAdapter } from './google-adk.adapter.js';
export type { GoogleAdkAgent, GoogleAdkOptions } from './types.js';
