import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { freshDatabase, postgresUrl } from '../../support/database.js';
import { frames } from '../../support/sse.js';
import { scratchFolder } from './artifacts.js';
import { environment, npmInstall, npx } from './commands.js';

/** Installs one of the apps in hosts/ outside the checkout, and compiles it, which checks its types. */
export async function installHost(name: string, source: string): Promise<string> {
  const folder = scratchFolder(name);
  cpSync(join('test/package/hosts', name), folder, { recursive: true });
  cpSync('test/package/hosts/src', join(folder, 'src'), { recursive: true });
  await npmInstall(folder, source);
  await npx(folder, ['tsc']);
  return folder;
}

/** The variables that give an app an empty schema. */
export function emptyPostgres(): NodeJS.ProcessEnv {
  if (!postgresUrl) throw new Error('The package tests need Postgres. Set DATABASE_URL.');
  return { AGUI_DATABASE_URL: postgresUrl, AGUI_DATABASE_SCHEMA: freshDatabase().schema };
}

export async function migratedPostgres(folder: string): Promise<NodeJS.ProcessEnv> {
  const database = emptyPostgres();
  expect(await npx(folder, ['nestjs-agui', 'migrate'], database)).toMatch(/^Ran /);
  return database;
}

/** Starts the compiled app, and kills it if it is still running after `use`. */
export async function withHost(folder: string, env: NodeJS.ProcessEnv, use: (host: RunningHost) => Promise<void>) {
  const child = spawn(process.execPath, ['dist/main.js'], { cwd: folder, env: environment(env) });
  const exited = once(child, 'close');
  let output = '';
  const url = await new Promise<string>((resolve, reject) => {
    const read = (chunk: Buffer) => {
      const listening = /Listening on (\S+)\n/.exec((output += chunk));
      if (listening) resolve(listening[1]);
    };
    child.stdout.on('data', read);
    child.stderr.on('data', read);
    exited.then(() => reject(new Error(`The app ended:\n${output}`)), reject);
  });
  try {
    await use(new RunningHost(url, () => (child.kill('SIGTERM'), exited)));
  } finally {
    child.kill('SIGKILL');
    await exited;
  }
}

class RunningHost {
  constructor(
    readonly url: string,
    readonly terminate: () => Promise<unknown>,
  ) {}

  post(agent: string, content: string): Promise<Response> {
    const [runId, id] = [crypto.randomUUID(), crypto.randomUUID()];
    return fetch(`${this.url}/agui/${agent}`, {
      method: 'POST',
      headers: { authorization: 'Bearer alice', 'content-type': 'application/json' },
      body: JSON.stringify({
        threadId: 'thread',
        runId,
        protocolVersion: '1.0',
        messages: [{ id, role: 'user', content }],
      }),
    });
  }

  async say(content: string): Promise<any[]> {
    return (await frames(await this.post('echo', content))).map(({ event }) => event);
  }
}
