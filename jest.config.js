import { availableParallelism } from 'node:os';

const swc = {
  jsc: {
    target: 'es2023',
    parser: { syntax: 'typescript', decorators: true },
    transform: { legacyDecorator: true, decoratorMetadata: true, useDefineForClassFields: true },
  },
};

// These need outside files, Python, a browser, a package registry, proxies, a model or gigabytes, so each has its own command.
const separateSuites = [
  'conformance',
  'python',
  'browser',
  'package',
  'postgres/proxies',
  'postgres/large',
  'recordings',
  'model',
];
// Only `npm run test:all` has these, which take about twice as long as the rest.
const longSuites = [
  'postgres/',
  'workers/',
  'approvals/',
  'blobs/',
  'encryption/',
  'contract/(ai-sdk-|google-adk-|langgraph-|mastra-|openai-agents-|next-turn)',
];
const suite = process.env.AGUI_SUITE;
const leftOut = [
  ...separateSuites.filter((name) => name !== suite).map((name) => `${name}/`),
  ...(suite ? [] : longSuites),
  ...(process.env.DATABASE_URL ? [] : ['postgres/']),
];

export default {
  testMatch: [suite && suite !== 'all' ? `<rootDir>/test/${suite}/**/*.spec.ts` : '<rootDir>/**/*.spec.ts'],
  testPathIgnorePatterns: ['/node_modules/', ...leftOut.map((pattern) => `/test/${pattern}`)],
  modulePathIgnorePatterns: ['<rootDir>/dist/', '/\\.venv/'],
  extensionsToTreatAsEsm: ['.ts'],
  transform: {
    '\\.ts$': ['@swc/jest', swc],
    '/(path-to-regexp|throttler)/.*\\.js$': '<rootDir>/test/support/to-commonjs.cjs',
  },
  transformIgnorePatterns: ['/node_modules/(?!@fastify/middie/|@nestjs/throttler/)(?<!/middie/node_modules/)'],
  moduleNameMapper: {
    '^nestjs-agui$': '<rootDir>/src/index.ts',
    '^nestjs-agui/(.+)$': '<rootDir>/libs/$1/src/index.ts',
    '^(\\.{1,2}/.*)\\.js$': ['$1.js', '$1.ts'],
  },
  testEnvironment: '<rootDir>/test/support/environment.js',
  testSequencer: '<rootDir>/test/support/sequencer.js',
  globalSetup: '<rootDir>/test/support/global-setup.js',
  globalTeardown: '<rootDir>/test/support/global-teardown.js',
  testTimeout: 60_000,
  // More than there are cores, since many tests wait for a lease or a retry. Each worker can take 2 GB.
  maxWorkers: Math.min(4, availableParallelism() + 1),
  workerIdleMemoryLimit: '1500MB',
};
