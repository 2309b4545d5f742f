import { execFile, execFileSync, spawnSync } from 'node:child_process';
import { appendFileSync, existsSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { findProgram, freePort, PATH, serverHome } from '../postgres/support/programs.js';
import { TcpProxy } from '../postgres/support/tcp-proxy.js';
import { query } from '../support/database.js';
import { until } from '../support/sse.js';

function findBinaries() {
  const { PG_BIN } = process.env;
  const configured = findProgram('pg_config', PATH);
  const folders = PG_BIN ? [PG_BIN] : [...PATH, configured ? `${execFileSync(configured, ['--bindir'])}`.trim() : ''];
  const initdb = findProgram('initdb', folders);
  if (!initdb)
    throw new Error("The chaos run needs Postgres's own programs, such as initdb. Put them on PATH, or set PG_BIN.");
  return dirname(initdb);
}

/** A server with durable commits that can be restarted, since nobody else uses it. It ends with this process. */
export class PrivatePostgres {
  private readonly binaries = findBinaries();
  private readonly home = serverHome('postgres');

  private constructor(readonly port: number) {
    process.on('exit', () => this.discard());
  }

  static async create() {
    const server = new PrivatePostgres(await freePort());
    const settings = ['--username=postgres', '--auth=trust', '--encoding=UTF8', '--locale=C', '--no-sync'];
    await server.run('initdb', '-D', 'data', ...settings);
    return server.configureAndStart();
  }

  get url() {
    return `postgres://postgres@127.0.0.1:${this.port}/postgres`;
  }

  query(text: string) {
    return query({ url: this.url }, text);
  }

  start() {
    return this.run('pg_ctl', '-D', 'data', '-l', 'log', 'start');
  }

  /** `immediate` is a crash: the next start recovers from the write-ahead log. */
  stop(mode: 'fast' | 'immediate') {
    return this.run('pg_ctl', '-D', 'data', '-m', mode, 'stop');
  }

  /** An asynchronous standby, and the network that it streams this server's log through. */
  async startStandby() {
    const standby = new PrivatePostgres(await freePort());
    const { proxy: link, url } = await TcpProxy.before(this.url);
    await standby.run('pg_basebackup', '-D', 'data', '-d', url, '-R', '--checkpoint=fast', '--no-sync');
    await standby.configureAndStart();
    await until(
      async () => (await standby.query("SELECT FROM pg_stat_wal_receiver WHERE status = 'streaming'")).length,
    );
    return { standby, link };
  }

  promote() {
    return this.run('pg_ctl', '-D', 'data', 'promote');
  }

  dump() {
    return this.run('pg_dump', '-d', this.url, '--format=custom', '--compress=0', '--file=dump');
  }

  async restore() {
    // `--clean` cannot drop pg-boss's partitioned tables.
    await this.query('DROP SCHEMA IF EXISTS agui_jobs CASCADE');
    return this.run('pg_restore', '-d', this.url, '--clean', '--if-exists', '--single-transaction', 'dump');
  }

  /** Also applies to the open connections. */
  async set(name: string, value: string) {
    await this.query(`ALTER SYSTEM SET ${name} = '${value}'`);
    await this.query('SELECT pg_reload_conf()');
    await until(async () => (await this.query(`SHOW ${name}`))[0][name] === value);
  }

  discard() {
    if (!existsSync(this.home.cwd)) return;
    spawnSync(join(this.binaries, 'pg_ctl'), ['-D', 'data', '-m', 'immediate', 'stop'], this.home);
    rmSync(this.home.cwd, { recursive: true });
  }

  private async configureAndStart() {
    const settings = `port = ${this.port}\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = ''\n`;
    appendFileSync(join(this.home.cwd, 'data/postgresql.conf'), settings);
    await this.start();
    return this;
  }

  private run(program: string, ...args: string[]) {
    return promisify(execFile)(join(this.binaries, program), args, this.home);
  }
}
