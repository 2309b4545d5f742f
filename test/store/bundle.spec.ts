import { execFile } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { mkdtemp } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { build } from 'esbuild';

test('a minified bundle on the embedded database starts once, and says what to keep external', async () => {
  const folder = await mkdtemp(join(process.env.AGUI_TEST_SCRATCH!, 'bundle-'));
  symlinkSync(resolve('node_modules'), join(folder, 'node_modules'));
  const contents = `
    import { Database } from './src/sessions/postgres/database.ts';
    console.log('started');
    Database.open({ embedded: 'data' }).catch((error) => console.log(error.message));`;
  await build({
    stdin: { contents, resolveDir: process.cwd() },
    outfile: join(folder, 'main.cjs'),
    bundle: true,
    minify: true,
    platform: 'node',
    packages: 'external',
    logLevel: 'silent',
  });
  const { stdout } = await promisify(execFile)(process.execPath, ['main.cjs'], { cwd: folder, timeout: 50_000 });
  expect(stdout.match(/started/g)).toHaveLength(1);
  expect(stdout).toContain('Keep nestjs-agui external');
});
