export { MastraAdapter } from './mastra.adapter.js';
export type { MastraAgent, MastraOptions } from './types.js';
export { memoryResourceOf } from './memory-resource.js';
