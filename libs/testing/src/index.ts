export { AdapterContract, type ContractTest } from './contract/adapter-contract.js';
export { contractFeatures, type ContractFeature } from './contract/features.js';
export type * from './contract/fixture.js';
export * from './provider/index.js';
