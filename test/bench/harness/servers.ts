import { once } from 'node:events';
import { isAbsolute, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { startPostgres, type Postgres } from './postgres.js';
import { Program } from './processes.js';

export const ENVIRONMENT = {
  PATH: process.env.PATH,
  NODE_ENV: 'production',
  COPILOTKIT_TELEMETRY_DISABLED: 'true',
  MASTRA_TELEMETRY_DISABLED: '1',
  OPENAI_AGENTS_DISABLE_TRACING: '1',
  OTEL_SDK_DISABLED: 'true',
  DO_NOT_TRACK: '1',
};

export interface Server {
  origin: string;
  /** The server itself, then its database if it has one. All are charged to it. */
  programs: Program[];
  runPath(agent: string): string;
}

export async function listening(program: Program, runPath: Server['runPath']): Promise<Server> {
  const [, port] = await program.says('stdout', /listening on (\d+)\n/);
  program.child.stdout!.pipe(process.stderr, { end: false });
  return { origin: `http://127.0.0.1:${port}`, programs: [program], runPath };
}

function startNode(file: string, env: object, runPath: Server['runPath']) {
  const flags = ['--expose-gc', ...(process.env.BENCH_NODE_FLAGS?.split(' ') ?? [])];
  const program = new Program(process.execPath, [...flags, file], {
    env: { ...ENVIRONMENT, ...env },
    stdio: ['ignore', 'pipe', 'inherit', 'ipc'],
  });
  return listening(program, runPath);
}

export function startServer(name: string, env: object = {}, prefix = 'agui') {
  const file = isAbsolute(name) ? name : fileURLToPath(new URL(`../servers/${name}.js`, import.meta.url));
  return startNode(file, env, (agent) => `/${prefix}/${agent}`);
}

export async function startOurs({ server = 'agui', env = {}, postgres = undefined as Postgres | undefined } = {}) {
  postgres ??= await startPostgres();
  const started = await startServer(server, { ...env, DATABASE: postgres.url });
  return { ...started, programs: [...started.programs, postgres.program], postgres };
}

/** Our server as the checkout in BENCH_BASELINE has built it. */
export const startBaseline = () =>
  startOurs({ server: resolve(process.env.BENCH_BASELINE!, 'node_modules/.cache/bench/test/bench/servers/agui.js') });

export const copilotKitPath = (agent: string) => `/copilotkit/agent/${agent}/run`;

export const startCopilotKit = (env: object = {}) => startNode('test/bench/peers/copilotkit.js', env, copilotKitPath);

export const startNestSse = () => startServer('nest-sse', {}, 'sse');

export const startFloor = () => startServer('floor', {}, 'floor');

/** Of the Node process, after a full collection. */
export async function memoryOf({ programs: [{ child }] }: Server): Promise<NodeJS.MemoryUsage> {
  child.send('memory');
  return (await once(child, 'message'))[0];
}
