export { AdapterContract, type ContractTest } from './contract/adapter-contract.js';
export { contractExtras, contractFeatures, type ContractExtra, type ContractFeature } from './contract/features.js';
export type * from './contract/fixture.js';
export * from './provider/index.js';
export { AguiTester, type TestedCall, type TestedRun, type TestedThread } from './kit/tester.js';
export { AguiTestingModule, type AguiTestingOptions } from './kit/testing.module.js';
