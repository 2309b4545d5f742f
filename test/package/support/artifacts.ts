import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { lock } from 'proper-lockfile';
import { run } from './commands.js';

export const INSTALL_TIMEOUT_MS = 600_000;
export const manifest = JSON.parse(readFileSync('package.json', 'utf8'));

const scratch = process.env.AGUI_TEST_SCRATCH!;

export const scratchFolder = (name: string) => mkdtempSync(join(scratch, `${name}-`));

/** The checkout as it stands, committed or not, without what git ignores. Building there leaves dist alone. */
export async function copyOfCheckout(): Promise<string> {
  const copy = scratchFolder('checkout');
  const listed = await run('.', ['git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard']);
  for (const file of listed.split('\0').filter(existsSync)) cpSync(file, join(copy, file));
  return copy;
}

/** What `npm pack` makes. The first spec file that asks builds it for all. */
export async function tarball(): Promise<string> {
  const folder = join(scratch, 'packed');
  const path = join(folder, 'package.tgz');
  mkdirSync(folder, { recursive: true });
  const unlock = await lock(folder, { stale: 60_000, retries: { retries: 1200, factor: 1, minTimeout: 500 } });
  try {
    if (!existsSync(path)) {
      const copy = await copyOfCheckout();
      symlinkSync(resolve('node_modules'), join(copy, 'node_modules'));
      await run(copy, ['npm', 'pack']);
      renameSync(join(copy, `${manifest.name}-${manifest.version}.tgz`), path);
    }
    return path;
  } finally {
    await unlock();
  }
}
