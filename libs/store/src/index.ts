export * from '../../../src/store.js';
