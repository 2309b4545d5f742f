import { execFile } from 'node:child_process';
import { statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { lock } from 'proper-lockfile';

const root = resolve('examples/frontends');

async function npm(...args: string[]): Promise<void> {
  // Jest's NODE_ENV would give a development build.
  const env = { ...process.env, NODE_ENV: 'production' };
  await promisify(execFile)('npm', args, { cwd: root, env }).catch((error: Error & { stdout: string }) => {
    throw new Error(`${error.message}\n${error.stdout}`);
  });
}

const modifiedAt = (file: string): number => statSync(join(root, file), { throwIfNoEntry: false })?.mtimeMs ?? 0;

/** Type-checks and builds one app of examples/frontends, and returns the folder to serve. */
export async function buildFrontend(name: string): Promise<string> {
  // Spec files run side by side and share the installation.
  const unlock = await lock(root, { stale: 60_000, retries: { retries: 600, factor: 1, minTimeout: 1000 } });
  try {
    if (modifiedAt('node_modules/.package-lock.json') < modifiedAt('package-lock.json')) {
      await npm('ci', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund');
    }
  } finally {
    await unlock();
  }
  await npm('run', `build:${name}`, '--', '--logLevel', 'error');
  return join(root, name, 'dist');
}
