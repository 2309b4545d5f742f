import pg from 'pg';
import { complete, openStore, until } from '../store/support.js';
import { freshDatabase } from '../support/database.js';

test('a queued run that ends while its thread is purged does not outlive the thread', async () => {
  const database = freshDatabase();
  const store = await openStore(database);
  const other = new pg.Client(database.url);
  await other.connect();
  try {
    const { key, lease } = await complete(store);
    await store.sql(
      `INSERT INTO $agui_queued_runs (thread, uid, run_id, agent, share, status, digest, due_at)
      VALUES ($1, gen_random_uuid(), 'later', 'agent', '', 'queued', 'digest', now())`,
      [lease.threadPk],
    );
    await other.query(`BEGIN; UPDATE ${database.schema}.agui_queued_runs SET status = 'cancelled'`);
    const deleted = store.threads.delete(key);
    const blocked = 'SELECT FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY(pg_blocking_pids(pid))';
    await until(async () => (await other.query(blocked)).rowCount);
    await other.query('COMMIT');
    await deleted;
    expect(await store.sql('SELECT run_id FROM $agui_queued_runs')).toEqual([]);
  } finally {
    await Promise.all([other.end(), store.close()]);
  }
});
