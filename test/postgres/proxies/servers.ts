import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { rmSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import pg from 'pg';
import { until } from '../../support/sse.js';
import { findProgram, freePort, PATH, serverHome } from '../support/programs.js';

export interface Server {
  port: number;
  stop(): Promise<void>;
}

async function serve(name: string, args: string[], configure: (port: number) => string): Promise<Server> {
  const program = findProgram(name, [...PATH, '/usr/sbin']);
  if (!program) throw new Error(`This spec needs ${name} on PATH or in /usr/sbin. On Debian: apt install ${name}`);
  const [home, port] = [serverHome(name), await freePort()];
  writeFileSync(join(home.cwd, 'config'), configure(port), { mode: 0o644 });
  const child = spawn(program, args, { ...home, stdio: ['ignore', 'ignore', 'pipe'] });
  const exit = once(child, 'close').then(() => rmSync(home.cwd, { recursive: true }));
  let log = '';
  child.stderr.on('data', (text) => (log += text));
  await until(() => {
    if (child.exitCode !== null) throw new Error(`${name} did not start:\n${log}`);
    const probe = connect(port, '127.0.0.1');
    return once(probe, 'connect').then(
      () => probe.destroy(),
      () => false,
    );
  });
  return { port, stop: () => (child.kill(), exit) };
}

/** nginx with its default buffering and a short idle limit. The first segment of a path picks the upstream port. */
export function startNginx(upstreams: Record<string, number>, idleMs: number) {
  const scratch = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((kind) => `${kind}_temp_path ${kind};`);
  const locations = Object.entries(upstreams).map(
    ([name, port]) => `location /${name}/ { proxy_pass http://127.0.0.1:${port}/; }`,
  );
  return serve(
    'nginx',
    ['-p', '.', '-c', 'config', '-e', 'stderr'],
    (port) => `daemon off; pid pid; events {}
      http {
        access_log off; gzip on; proxy_read_timeout ${idleMs}ms; ${scratch.join(' ')}
        server { listen 127.0.0.1:${port}; ${locations.join(' ')} }
      }`,
  );
}

/** PgBouncer in transaction mode, with so few server connections that clients must share them. */
export function startPgBouncer(databaseUrl: string) {
  const { host, port: target, user, password, database } = new pg.Client(databaseUrl);
  const login = `user='${user}'${password ? ` password='${password.replaceAll("'", "''")}'` : ''}`;
  return serve('pgbouncer', ['config'], (port) =>
    [
      '[databases]',
      `${database} = host=${host} port=${target} ${login}`,
      '[pgbouncer]',
      'listen_addr = 127.0.0.1',
      `listen_port = ${port}`,
      'unix_socket_dir =',
      'auth_type = any',
      'pool_mode = transaction',
      'default_pool_size = 3',
      'server_round_robin = 1',
    ].join('\n'),
  );
}
