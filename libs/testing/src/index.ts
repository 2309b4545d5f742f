export * from './provider/index.js';
export type * from './contract/fixture.js';
