import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, existsSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { delimiter, join } from 'node:path';
import pg from 'pg';
import { Program, scratchDirectory } from './processes.js';

const NOBODY = 65534;

function binary(name: string) {
  const directory =
    process.env.PG_BIN ??
    process.env.PATH!.split(delimiter).find((entry) => existsSync(join(entry, name))) ??
    execFileSync('pg_config', ['--bindir'], { encoding: 'utf8' }).trim();
  return join(directory, name);
}

export const postgresVersion = () => /\d[\d.]*/.exec(execFileSync(binary('postgres'), ['-V']).toString())![0];

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

/** A private, empty Postgres with its default settings, so commits are durable. */
export async function startPostgres(...settings: string[]) {
  const cwd = scratchDirectory();
  // Postgres refuses to run as root.
  const user = process.getuid!() === 0 ? { uid: NOBODY, gid: NOBODY } : undefined;
  if (user) chownSync(cwd, user.uid, user.gid);
  const init = ['-D', 'data', '-U', 'postgres', '-A', 'trust', '-E', 'UTF8', '--no-locale', '--no-sync'];
  execFileSync(binary('initdb'), init, { cwd, ...user });

  const port = await freePort();
  const flags = ['listen_addresses=127.0.0.1', `port=${port}`, 'unix_socket_directories=', ...settings];
  const args = ['-D', 'data', ...flags.flatMap((flag) => ['-c', flag])];
  const program = new Program(binary('postgres'), args, { cwd, ...user, stdio: ['ignore', 'ignore', 'pipe'] });
  await program.says('stderr', /ready to accept connections/);

  const url = `postgres://postgres@127.0.0.1:${port}/postgres`;
  async function query(text: string): Promise<any[]> {
    const client = new pg.Client(url);
    await client.connect();
    try {
      return (await client.query(text)).rows;
    } finally {
      await client.end();
    }
  }
  return { program, url, query };
}

export type Postgres = Awaited<ReturnType<typeof startPostgres>>;
