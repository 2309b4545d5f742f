import { cpSync, mkdirSync, symlinkSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { INSTALL_TIMEOUT_MS, manifest, scratchFolder, tarball } from './support/artifacts.js';
import { run } from './support/commands.js';
import { emptyPostgres } from './support/host.js';

/** For each adapter: the peers that its message asks for, and what else the probe's agent is made of. */
const ADAPTERS: Record<string, [string[], string[]]> = {
  'openai-agents': [['@openai/agents'], []],
  langgraph: [
    ['@langchain/core', '@langchain/langgraph', '@langchain/langgraph-checkpoint'],
    ['langchain', '@langchain/openai'],
  ],
  'google-adk': [['@google/adk'], []],
  'ai-sdk': [['ai'], ['@ai-sdk/openai']],
  mastra: [['@mastra/core'], ['@ai-sdk/openai']],
};

/** The other subpaths load with no optional peer. */
const NEEDED_TO_LOAD: Record<string, string[]> = {
  client: ['@ag-ui/client'],
  jwt: ['jose'],
  opentelemetry: ['@opentelemetry/api'],
  s3: ['@aws-sdk/client-s3'],
  swagger: ['@nestjs/swagger'],
  terminus: ['@nestjs/terminus'],
};

const SUBPATHS = Object.keys(manifest.exports).flatMap((key) => /^\.\/([\w-]+)$/.exec(key)?.[1] ?? []);

let packed: string;
beforeAll(async () => void (packed = await tarball()), INSTALL_TIMEOUT_MS);

/** An app in which the package can resolve its dependencies, its required peers and `optional`, and nothing else. */
async function appWith(optional: string[]): Promise<string> {
  const app = scratchFolder('probe');
  cpSync('test/package/probe', app, { recursive: true });
  const installed = join(app, 'node_modules', manifest.name);
  mkdirSync(installed, { recursive: true });
  await run(installed, ['tar', '-xzf', packed, '--strip-components=1']);
  const required = Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies }).filter(
    (name) => !manifest.peerDependenciesMeta[name],
  );
  for (const name of [...required, ...optional]) {
    const link = join(app, 'node_modules', name);
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(resolve('node_modules', name), link);
  }
  return app;
}

test.each(SUBPATHS)('%s has the same exports in both builds', async (subpath) => {
  const app = await appWith(NEEDED_TO_LOAD[subpath] ?? []);
  const exportsIn = async (format: string) => JSON.parse(await run(app, ['node', 'exports.mjs', format, subpath]));
  const names = await exportsIn('module');
  expect(names).not.toEqual([]);
  expect(await exportsIn('commonjs')).toEqual(names);
});

describe.each(['module', 'commonjs'])('in a %s app', (format) => {
  describe.each(Object.entries(ADAPTERS))('the %s adapter', (subpath, [peers, models]) => {
    const converse = async (installed: string[]) =>
      run(await appWith(installed), ['node', 'converse.mjs', format, subpath], emptyPostgres());

    test('runs a turn with a tool call, where no other framework is installed', async () => {
      expect(await converse([...peers, ...models])).toMatch(/It is .*sunny/);
    });

    test('stops the boot with the install command, where its own is missing', () =>
      expect(converse([])).rejects.toThrow(`Run: npm install ${peers.join(' ')}`));
  });
});
