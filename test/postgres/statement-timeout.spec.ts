import { randomUUID } from 'node:crypto';
import { StoreTimeoutError } from '../../src/sessions/errors.js';
import {
  begin,
  chunk,
  complete,
  ending,
  firstRun,
  openStore,
  rowsOf,
  until,
  type TestStore,
} from '../store/support.js';
import { freshDatabase } from '../support/database.js';

let store: TestStore;
const lock = Math.floor(Math.random() * 2 ** 30);

beforeAll(async () => {
  const database = freshDatabase();
  const url = new URL(database.url!);
  url.searchParams.set('statement_timeout', '700');
  store = await openStore({ ...database, url: url.href });
  // These stand in for work that is too much for one statement: an event that says "slow", and over 50 deleted rows.
  await store.sql(`
    CREATE FUNCTION $agui_slow_insert() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
      IF NEW.events LIKE '%slow%' THEN PERFORM pg_advisory_xact_lock(${lock}), pg_sleep(60); END IF;
      RETURN NEW;
    END $$`);
  await store.sql(
    'CREATE TRIGGER slow BEFORE INSERT ON $agui_events FOR EACH ROW EXECUTE FUNCTION $agui_slow_insert()',
  );
  await store.sql(`
    CREATE FUNCTION $agui_slow_delete() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
      IF (SELECT count(*) FROM gone) > 50 THEN RAISE query_canceled; END IF;
      RETURN NULL;
    END $$`);
  for (const table of ['threads', 'runs', 'events']) {
    await store.sql(
      `CREATE TRIGGER bulk AFTER DELETE ON $agui_${table} REFERENCING OLD TABLE AS gone EXECUTE FUNCTION $agui_slow_delete()`,
    );
  }
});
afterAll(() => store.close());

test('a timeout fails only the item that caused it', async () => {
  const runs = await Promise.all([begin(store), begin(store), begin(store)]);
  const outcomes = await Promise.allSettled(
    runs.map((run, index) => store.runs.finish(ending(run, { chunk: chunk(1, index === 1 ? 'slow' : 'quick') }))),
  );
  expect(outcomes).toMatchObject([{ value: true }, { reason: expect.any(StoreTimeoutError) }, { value: true }]);
  await store.ping();
  expect(await store.runs.finish(ending(runs[1]))).toBe(true);
});

test('others do not wait behind a large item', async () => {
  const [large, small] = await Promise.all([begin(store), begin(store)]);
  const order: string[] = [];
  const slow = store.runs
    .finish(ending(large, { chunk: chunk(1, `slow${'x'.repeat(2e6)}`) }))
    .catch(() => order.push('large'));
  await until(
    async () =>
      order.length ||
      (await store.sql("SELECT FROM pg_locks WHERE locktype = 'advisory' AND objid = $1", [lock])).length,
  );
  await store.runs.finish(ending(small)).then(() => order.push('small'));
  await slow;
  expect(order).toEqual(['small', 'large']);
});

/** 60 threads of one owner. The first has 120 runs, and 120 chunks of events. */
async function manyRows() {
  const key = { tenant: randomUUID(), userId: 'ann' };
  const [long] = await Promise.all(
    Array.from({ length: 60 }, (_, index) => complete(store, firstRun({ key: { ...key, threadId: `${index}` } }))),
  );
  const { threadPk } = long.lease;
  await store.sql(
    `INSERT INTO $agui_runs (thread, seq, uid, agent, status, message_count, input, lease)
    SELECT $1, generate_series(2, 120), gen_random_uuid(), 'agent', 'completed', 0, '{}', gen_random_uuid()`,
    [threadPk],
  );
  await store.sql("INSERT INTO $agui_events SELECT $1, 1, generate_series(1, 120), '{}', now() - interval '1 day'", [
    threadPk,
  ]);
  return long;
}

test('a long thread is deleted', async () => {
  const long = await manyRows();
  expect(await store.threads.delete(long.key)).toBe(true);
  expect(await rowsOf(store, long)).toBe(0);
});

test('many threads are erased', async () => {
  const long = await manyRows();
  expect(await store.threads.erase(long.key)).toBe(60);
  expect(await rowsOf(store, long)).toBe(0);
});

test('events and threads expire', async () => {
  const long = await manyRows();
  while (await store.journal.expire(3_600_000));
  expect(await rowsOf(store, long)).toBe(120);
  await store.sql("UPDATE $agui_threads SET updated_at = now() - interval '1 day' WHERE tenant = $1", [
    long.key.tenant,
  ]);
  // So many recent threads that the expiry has to walk several pages.
  await store.sql(`INSERT INTO $agui_threads (id, tenant, user_id, thread_id, agent, last_seq, head_uid)
    SELECT gen_random_uuid(), '', 'bob', generate_series(1, 6000), 'agent', 1, gen_random_uuid()`);
  while (await store.threads.expire(3_600_000));
  expect([await store.threads.keys(long.key), await rowsOf(store, long)]).toEqual([[], 0]);
});
