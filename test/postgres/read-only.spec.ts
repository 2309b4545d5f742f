import { randomUUID } from 'node:crypto';
import { postgresUrl, query } from '../support/database.js';
import { until } from '../support/sse.js';
import { newLedger, startLocalApp, type LocalApp } from './support/local-app.js';
import { countTo, outcomeOf, Turn } from './support/turn.js';

// A database of its own, since the setting applies to a whole one.
const name = `agui_read_only_${randomUUID().slice(0, 8)}`;
const admin = (text: string) => query({ url: postgresUrl }, text);
let app: LocalApp;

beforeAll(async () => {
  await admin(`CREATE DATABASE ${name}`);
  const url = Object.assign(new URL(postgresUrl!), { pathname: name }).href;
  app = await startLocalApp({ url, migrate: true }, newLedger());
});
afterAll(async () => {
  await app.close();
  await admin(`DROP DATABASE ${name} WITH (FORCE)`);
});

it('answers 503, logs once and is unhealthy while the database is read-only, and then recovers', async () => {
  const turn = new Turn();
  await turn.complete(app);
  const log = app.recordLog();

  // As in a failover, the old connections end, and the new ones reach a server that takes no writes.
  await admin(`ALTER DATABASE ${name} SET default_transaction_read_only = on`);
  await admin(`SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE datname = '${name}'`);
  await until(async () => (await app.api.fetch('/threads')).ok);
  for (const response of await Promise.all(countTo(10).map(() => new Turn().post(app))))
    expect([response.status, await response.json()]).toMatchObject([503, { code: 'database_unavailable' }]);
  expect((await app.agui.health()).database).toBe(false);
  expect((await turn.thread(app)).messages).toHaveLength(2);
  // A statement that was under way when its connection ended is an outage of its own.
  expect(log.filter((line) => !line.includes('cannot be reached'))).toEqual([
    expect.stringMatching(/^error: The database is read-only: /),
  ]);

  // The open connections stay read-only, so the app has to give them up by itself.
  await admin(`ALTER DATABASE ${name} RESET default_transaction_read_only`);
  await until(async () => (await app.agui.health()).database && log.includes('log: The database works again.'));
  expect(outcomeOf(await turn.next().complete(app))).toBe('success');
});
