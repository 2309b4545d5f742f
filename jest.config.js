const swc = {
  jsc: {
    target: 'es2023',
    parser: { syntax: 'typescript', decorators: true },
    transform: { legacyDecorator: true, decoratorMetadata: true, useDefineForClassFields: false },
  },
};

// These need Python, a browser or a package registry, so each has a command of its own.
const separateSuites = ['python', 'browser', 'package'];
const suite = process.env.AGUI_SUITE;

export default {
  testMatch: [suite ? `<rootDir>/test/${suite}/**/*.spec.ts` : '<rootDir>/**/*.spec.ts'],
  testPathIgnorePatterns: ['/node_modules/', ...separateSuites.filter((s) => s !== suite).map((s) => `/test/${s}/`)],
  modulePathIgnorePatterns: ['<rootDir>/dist/', '/\\.venv/'],
  extensionsToTreatAsEsm: ['.ts'],
  transform: { '\\.ts$': ['@swc/jest', swc] },
  moduleNameMapper: {
    '^nestjs-agui$': '<rootDir>/src/index.ts',
    '^nestjs-agui/(.+)$': '<rootDir>/libs/$1/src/index.ts',
    '^(\\.{1,2}/.*)\\.js$': ['$1.js', '$1.ts'],
  },
  globalSetup: '<rootDir>/test/support/global-setup.js',
  testTimeout: 60_000,
  workerIdleMemoryLimit: '1500MB',
};
