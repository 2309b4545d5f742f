import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { transformFileSync } from '@swc/core';
import jestConfig from '../../../jest.config.js';

const root = fileURLToPath(new URL('../../..', import.meta.url));
const [, swc] = jestConfig.transform['\\.ts$'];

/** Compiles the module, the fixture app and `extra` folders for plain node, so that no build has to come first. */
export function compileInto(target, ...extra) {
  for (const folder of [
    'src',
    'migrations',
    'libs/adapter/src',
    'libs/openai-agents/src',
    'libs/remote/src',
    'libs/store/src',
    'libs/workers/src',
    'test/postgres/fixture',
    ...extra,
  ]) {
    for (const name of readdirSync(join(root, folder), { recursive: true })) {
      if (!/\.(ts|cjs)$/.test(name) || name.endsWith('.spec.ts')) continue;
      const [source, output] = [join(root, folder, name), join(target, folder, name.replace(/ts$/, 'js'))];
      mkdirSync(dirname(output), { recursive: true });
      writeFileSync(output, name.endsWith('.ts') ? transformFileSync(source, swc).code : readFileSync(source));
    }
  }
  const exports = { '.': './src/index.js', './*': './libs/*/src/index.js' };
  writeFileSync(join(target, 'package.json'), JSON.stringify({ name: 'nestjs-agui', type: 'module', exports }));
  symlinkSync(join(root, 'node_modules'), join(target, 'node_modules'));
  return target;
}
