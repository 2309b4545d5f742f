export { aguiTools } from './agui-tools.js';
export { LangGraphAdapter } from './langgraph.adapter.js';
export type { LangGraphAgent, LangGraphOptions } from './types.js';
