import { readFileSync } from 'node:fs';

const wasm = new URL('pglite.wasm', import.meta.resolve('@electric-sql/pglite'));

/** V8 shares a module's machine code while one copy lives, which halves the start of every embedded database. */
export const compiledPglite = new WebAssembly.Module(readFileSync(wasm));

export { TestEnvironment as default } from 'jest-environment-node';
