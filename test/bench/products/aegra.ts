import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { startPostgres } from '../harness/postgres.js';
import { Program, scratchDirectory } from '../harness/processes.js';
import { installPython } from '../harness/python.js';
import { ENVIRONMENT, listening } from '../harness/servers.js';
import type { Product } from './product.js';

const FOLDER = resolve('test/bench/peers/aegra');
const REDIS = `${FOLDER}/.venv/redis`;

/** On a Unix socket and with nothing written to disk, which costs the least. */
async function startRedis() {
  const install = ['create', '--quiet', '--yes', '--prefix', REDIS, '--channel', 'conda-forge', 'redis-server=8.8.0'];
  if (!existsSync(REDIS)) execFileSync('micromamba', install);
  const cwd = scratchDirectory();
  const args = ['--port', '0', '--unixsocket', 'redis.sock', '--save', ''];
  const program = new Program(`${REDIS}/bin/redis-server`, args, { cwd, stdio: ['ignore', 'pipe', 'inherit'] });
  await program.says('stdout', /Ready to accept connections/);
  return { program, url: `unix://${cwd}/redis.sock` };
}

export const aegra: Product = {
  name: 'Aegra',
  async prepare(provider) {
    const python = installPython(FOLDER);
    const postgres = await startPostgres();
    const redis = await startRedis();
    const env = {
      ...ENVIRONMENT,
      PROVIDER: provider,
      DATABASE_URL: postgres.url,
      REDIS_URL: redis.url,
      REDIS_BROKER_ENABLED: 'true',
      // With smaller pools, it would open and close connections in every round.
      SQLALCHEMY_POOL_SIZE: '30',
      LANGGRAPH_MIN_POOL_SIZE: '20',
      ENV_MODE: 'PRODUCTION',
      LOG_LEVEL: 'WARNING',
      LANGSMITH_TRACING: 'false',
    };
    return async () => {
      const program = new Program(python, ['server.py'], { cwd: FOLDER, env, stdio: ['ignore', 'pipe', 'inherit'] });
      const server = await listening(program, () => '/runs/stream');
      return { ...server, programs: [program, postgres.program, redis.program] };
    };
  },
  // This creates the thread too. `messages-tuple` sends each token once, where `messages` would repeat the text so far.
  post: (thread, content) =>
    thread.open(`/threads/${thread.id}/runs/stream`, {
      body: {
        assistant_id: 'scripted',
        input: { messages: [{ role: 'user', content }] },
        stream_mode: 'messages-tuple',
      },
    }),
  streamedReply(events) {
    // Under load, Aegra sometimes closes the stream before its `end` event. The stored run still has the status.
    assert.equal(events.at(-1).error, undefined, JSON.stringify(events.at(-1)));
    return events.map((event) => (event[0]?.type === 'AIMessageChunk' ? event[0].content : '')).join('');
  },
  async stored(thread) {
    const runs = await thread.json(`/threads/${thread.id}/runs`);
    const { values } = await thread.json(`/threads/${thread.id}/state`);
    return {
      completed: runs[0].status === 'success',
      texts: values.messages.flatMap(({ content }: any) => content || []),
    };
  },
};
