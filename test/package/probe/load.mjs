import { createRequire } from 'node:module';

export const [format, subpath] = process.argv.slice(2);

/** Loads a package as an app of that format does. */
export const load = format === 'commonjs' ? createRequire(import.meta.url) : (name) => import(name);
