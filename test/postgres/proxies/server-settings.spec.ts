import { execFileSync } from 'node:child_process';
import { chmodSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { jest } from '@jest/globals';
import { Logger } from '@nestjs/common';
import { migrateCommand } from '../../../src/cli/migrate-command.js';
import { StoreUnavailableError } from '../../../src/sessions/errors.js';
import { PrivatePostgres } from '../../chaos/private-postgres.js';
import { begin, complete, firstRun, openStore, until, type TestStore } from '../../store/support.js';

// These change roles, databases and the server itself, so they have a Postgres of their own.

let server: PrivatePostgres;
let cwd: string;
const admin = (text: string) => server.query(text);
beforeAll(async () => {
  server = await PrivatePostgres.create();
  [{ data_directory: cwd }] = await admin('SHOW data_directory');
});
afterAll(() => server.discard());

test('a database that is not UTF8 stops the boot and the command', async () => {
  await admin("CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0");
  const url = server.url.replace(/postgres$/, 'latin');
  await expect(openStore({ url, migrate: true })).rejects.toThrow('encoding is LATIN1');
  await expect(migrateCommand(['migrate', '--url', url])).rejects.toThrow('encoding is LATIN1');
});

describe('an outage', () => {
  let store: TestStore;
  let lines: string[];
  const reconnect = () => admin("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE usename = 'app'");

  beforeAll(async () => {
    await admin('CREATE ROLE app LOGIN; CREATE SCHEMA app AUTHORIZATION app');
    store = await openStore({ url: server.url.replace('postgres@', 'app@'), migrate: true });
    for (const level of ['error', 'log'] as const)
      jest.spyOn(Logger.prototype, level).mockImplementation((line) => void lines.push(line));
  });
  afterAll(() => (jest.restoreAllMocks(), store.close()));

  test.each([
    [
      'is read-only: cannot execute',
      'ALTER ROLE app SET default_transaction_read_only = on',
      'ALTER ROLE app RESET ALL',
    ],
    ['is out of connections: too many', 'ALTER ROLE app CONNECTION LIMIT 0', 'ALTER ROLE app CONNECTION LIMIT -1'],
    [
      'is full: No space left',
      `CREATE FUNCTION app.fail() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE disk_full USING MESSAGE = 'No space left'; END $$;
      CREATE TRIGGER no_space BEFORE INSERT ON app.agui_runs FOR EACH ROW EXECUTE FUNCTION app.fail()`,
      'DROP FUNCTION app.fail CASCADE',
    ],
  ])('in which the database %s is logged once, and fails the ping', async (problem, cause, repair) => {
    lines = [];
    await admin(cause);
    await reconnect();
    for (let attempt = 0; attempt < 3; attempt++) {
      await expect(store.runs.begin(firstRun())).rejects.toThrow(StoreUnavailableError);
      await expect(store.ping()).rejects.toThrow(StoreUnavailableError);
    }
    await admin(repair);
    await reconnect();
    const later = Date.now() + 10_000;
    const clock = jest.spyOn(Date, 'now').mockReturnValue(later);
    await store.ping();
    await complete(store);
    clock.mockRestore();
    expect(lines).toEqual([expect.stringContaining(`The database ${problem}`), 'The database works again.']);
  });
});

test('ssl.ca and sslmode both apply, to the pool, the listener and the command', async () => {
  const { uid, gid } = statSync(cwd);
  const request =
    'req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=IP:127.0.0.1,DNS:localhost';
  execFileSync('openssl', `${request} -keyout server.key -out server.crt`.split(' '), {
    cwd,
    uid,
    gid,
    stdio: 'ignore',
  });
  chmodSync(join(cwd, 'server.key'), 0o600);
  await admin('ALTER SYSTEM SET ssl = on');
  writeFileSync(join(cwd, 'pg_hba.conf'), 'hostssl all all 127.0.0.1/32 trust\n');
  await server.stop('fast');
  await server.start();

  const [url, authority] = [`${server.url}?sslmode=require`, join(cwd, 'server.crt')];
  await expect(migrateCommand(['migrate', '--url', url])).rejects.toThrow('self-signed certificate');
  expect((await migrateCommand(['migrate', '--url', url, '--ssl-ca', authority])).output).toContain('Ran ');
  const store = await openStore({ url, ssl: { ca: readFileSync(authority, 'utf8') } });
  const woken = new Set<string>();
  store.journal.onWake((threadPk) => woken.add(threadPk));
  const { lease } = await begin(store);
  await until(async () => (await store.runs.requestStop(lease, 'stop')) && woken.has(lease.threadPk));
  await store.close();
  // The URL's own certificates still count when `ssl` is given.
  await (await openStore({ url: `${url}&sslrootcert=${authority}`, ssl: { minVersion: 'TLSv1.3' } })).close();
});
