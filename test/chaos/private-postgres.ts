import { execFile, execFileSync, spawnSync } from 'node:child_process';
import { appendFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { findProgram, freePort, PATH, serverHome } from '../postgres/support/programs.js';

function findBinaries() {
  const { PG_BIN } = process.env;
  const configured = findProgram('pg_config', PATH);
  const folders = PG_BIN ? [PG_BIN] : [...PATH, configured ? `${execFileSync(configured, ['--bindir'])}`.trim() : ''];
  const initdb = findProgram('initdb', folders);
  if (!initdb) throw new Error("The chaos run needs Postgres's initdb and pg_ctl. Put them on PATH, or set PG_BIN.");
  return dirname(initdb);
}

/** A server with durable commits that can be restarted, since nobody else uses it. It ends with this process. */
export async function startPostgres() {
  const [binaries, port] = [findBinaries(), await freePort()];
  const home = serverHome('postgres');
  const run = (program: string, ...args: string[]) =>
    promisify(execFile)(join(binaries, program), ['-D', 'data', ...args], home);
  process.on('exit', () => {
    spawnSync(join(binaries, 'pg_ctl'), ['-D', 'data', '-m', 'immediate', 'stop'], home);
    rmSync(home.cwd, { recursive: true });
  });

  await run('initdb', '--username=postgres', '--auth=trust', '--encoding=UTF8', '--locale=C', '--no-sync');
  const settings = `port = ${port}\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = ''\n`;
  appendFileSync(join(home.cwd, 'data/postgresql.conf'), settings);
  const start = () => run('pg_ctl', '-l', 'log', 'start');
  await start();
  return {
    url: `postgres://postgres@127.0.0.1:${port}/postgres`,
    start,
    /** `immediate` is a crash: the next start recovers from the write-ahead log. */
    stop: (mode: 'fast' | 'immediate') => run('pg_ctl', '-m', mode, 'stop'),
  };
}
