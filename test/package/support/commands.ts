import assert from 'node:assert';
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

/** Runs a program and returns what it printed. A failure carries all of its output. */
export async function run(cwd: string, [program, ...args]: string[], env: NodeJS.ProcessEnv = {}): Promise<string> {
  // After a failed set-up there is no folder, and npm would install into the checkout.
  assert(cwd);
  try {
    return (await promisify(execFile)(program, args, { cwd, env: environment(env), maxBuffer: Infinity })).stdout;
  } catch (error) {
    const { message, stdout } = error as Error & { stdout: string };
    throw new Error(`${message}\n${stdout}`);
  }
}

/** As in a user's shell: without what jest and the test database add. */
export function environment(added: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const { NODE_ENV: _mode, JEST_WORKER_ID: _worker, DATABASE_URL: _url, ...inherited } = process.env;
  return { ...inherited, SCARF_ANALYTICS: 'false', ...added };
}

export const npmInstall = (cwd: string, ...packages: string[]) =>
  run(cwd, ['npm', 'install', '--prefer-offline', '--no-audit', '--no-fund', ...packages]);

/** Never fetches a program that is not installed. */
export const npx = (cwd: string, args: string[], env?: NodeJS.ProcessEnv) =>
  run(cwd, ['npx', '--no', '--', ...args], env);
