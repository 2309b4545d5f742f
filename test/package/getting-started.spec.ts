import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { delimiter, join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { INSTALL_TIMEOUT_MS, manifest, scratchFolder, tarball } from './support/artifacts.js';
import { environment, run } from './support/commands.js';
import { emptyPostgres } from './support/host.js';

async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

/** Starts the app in a terminal of its own, and returns that terminal's Ctrl+C. */
async function start(folder: string, command: string, env: NodeJS.ProcessEnv): Promise<() => Promise<unknown>> {
  const child = spawn('bash', ['-c', command], { cwd: folder, env: environment(env), detached: true });
  const closed = once(child, 'close');
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (output += chunk));
  while (!(await fetch(`http://127.0.0.1:${env.PORT}`).catch(() => undefined))) {
    if (child.exitCode !== null) throw new Error(`The app ended:\n${output}`);
    await setTimeout(200);
  }
  return () => (process.kill(-child.pid!, 'SIGINT'), closed);
}

/** Matches output that has these lines in this order, where … stands for any text within a line. */
function patternOf(lines: string): RegExp {
  const escaped = lines.trim().replace(/[$()*+.?[\\\]^{|}]/g, '\\$&');
  return new RegExp(escaped.replaceAll('…', '.*').replaceAll('\n', '[^]*'));
}

test(
  'a reader who follows the getting-started page sees what it shows',
  async () => {
    let folder = scratchFolder('getting-started');
    cpSync(await tarball(), join(folder, `${manifest.name}-${manifest.version}.tgz`));
    const { model } = await import('../../examples/docs/mock-model.js');
    const { AGUI_DATABASE_URL, AGUI_DATABASE_SCHEMA } = emptyPostgres();
    const env = {
      PATH: [process.env.NODE24_BIN, process.env.PATH].filter(Boolean).join(delimiter),
      PORT: String(await freePort()),
      OPENAI_BASE_URL: model.url,
      OPENAI_API_KEY: undefined,
      npm_config_prefer_offline: 'true',
    };
    // Only what differs from one reader to the next is replaced.
    const page = readFileSync('docs/getting-started.md', 'utf8')
      .replaceAll(':3000/', `:${env.PORT}/`)
      .replace(/postgres:\/\/.*/, `${AGUI_DATABASE_URL}\nAGUI_DATABASE_SCHEMA=${AGUI_DATABASE_SCHEMA}`);
    const steps = page.matchAll(/```(?<language>\w+)\n(?<code>[^]*?)```|Open <(?<link>.*?)>|Stop the app/g);

    let stop: (() => Promise<unknown>) | undefined;
    let output = '';
    try {
      for (const { language, code, link } of [...steps].map((step) => step.groups!)) {
        if (link) {
          expect(await (await fetch(link)).text()).toContain('AG-UI Playground');
        } else if (!language) {
          await stop!();
          stop = undefined;
        } else if (language === 'text') {
          expect(output).toMatch(patternOf(code));
        } else if (language !== 'sh') {
          writeFileSync(join(folder, /^(?:\/\/|#) (\S+)\n/.exec(code)![1]), code);
        } else if (code === 'npm run start\n') {
          stop = await start(folder, code, env);
        } else {
          const command = code.replace('INTERRUPT_ID', () => /"interrupts":.*?"id":"(.*?)"/.exec(output)![1]);
          output = await run(folder, ['bash', '-ec', command], env);
          folder = join(folder, /^cd (\S+)$/m.exec(code)?.[1] ?? '.');
        }
      }
    } finally {
      await stop?.();
      await model.close();
    }
    expect(model.requests.map(({ headers }) => headers.authorization)).toEqual(Array(6).fill('Bearer sk-your-key'));
  },
  2 * INSTALL_TIMEOUT_MS,
);
