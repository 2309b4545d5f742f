import { randomUUID } from 'node:crypto';
import pg from 'pg';
import { textOf, until } from '../support/sse.js';
import { answer } from './fixture/script.js';
import { Cluster, type ProxiedReplica } from './support/cluster.js';
import type { Replica } from './support/replica.js';
import { countTo, outcomeOf, Turn } from './support/turn.js';

const cluster = new Cluster();
let a: ProxiedReplica;
let b: Replica;

beforeAll(async () => {
  [a, b] = await Promise.all([cluster.startBehindProxy(), cluster.start()]);
});

const sawIn = ({ runId }: Turn) => cluster.ledger.read({ what: 'began', runId })[0].saw!;

/** Runs a statement in a transaction that commits once `waiters` other statements are stuck behind its locks. */
async function holding(statement: string, threadId: string) {
  const client = new pg.Client(cluster.database.url);
  await client.connect();
  await client.query(`BEGIN; SET LOCAL search_path = ${cluster.database.schema}`);
  await client.query(statement, [threadId]);
  const stuck = `SELECT FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND strpos(query, $1) > 0`;
  return async (waiters: number) => {
    try {
      await until(async () => (await cluster.query(stuck, [cluster.database.schema])).length >= waiters);
      await client.query('COMMIT');
    } finally {
      await client.end();
    }
  };
}

describe('a run that was planned on history from before the previous commit', () => {
  it('is planned again if a whole turn was committed while its statement was on the way', async () => {
    const first = new Turn();
    await first.complete(a);
    const [overtaking, late] = [first.next(), first.next()];

    a.network.stall();
    const delayed = late.complete(a);
    await overtaking.complete(b);
    a.network.restore();

    expect(outcomeOf(await delayed)).toBe('success');
    expect(sawIn(late)).toEqual([first.text, answer(4), overtaking.text, answer(4), late.text]);
  });

  it('is planned again if its statement waited for the lock behind the winner', async () => {
    const first = new Turn({}, { agent: 'enqueue' });
    await first.complete(a);
    const commitBehind = await holding('SELECT FROM agui_threads WHERE thread_id = $1 FOR UPDATE', first.threadId);
    const rivals = [first.next(), first.next()];
    const streams = Promise.all([rivals[0].complete(a), rivals[1].complete(b)]);
    await commitBehind(2);

    expect((await streams).map(outcomeOf)).toEqual(['success', 'success']);
    expect(new Set(rivals.map((turn) => sawIn(turn).length))).toEqual(new Set([3, 5]));
  });

  it('starts afresh if the thread was deleted and made again on the other replica', async () => {
    const first = new Turn();
    await first.complete(a);
    await b.api.fetch(`/threads/${first.threadId}`, { method: 'DELETE' });
    const [again, last] = [first.next(), first.next()];
    await again.complete(b);
    await last.complete(a);
    expect(sawIn(last)).toEqual([again.text, answer(4), last.text]);
  });
});

describe('a thread that is deleted while its run shares statements with others', () => {
  it.each([
    ['append', { words: 100, pauseMs: 10 }],
    ['finish', { words: 4 }],
  ])('fails no other run in the %s', async (_, script) => {
    const gate = randomUUID();
    const turns = countTo(10).map(() => new Turn({ ...script, gate }));
    const streams = await Promise.all(turns.map((turn) => turn.begin(a)));
    const [doomed] = turns.splice(5, 1);
    const commitBehind = await holding(
      `WITH gone AS (DELETE FROM agui_threads WHERE thread_id = $1 RETURNING id)
      DELETE FROM agui_runs WHERE thread = (SELECT id FROM gone)`,
      doomed.threadId,
    );
    cluster.ledger.open(gate);
    await commitBehind(1);

    expect(outcomeOf(await streams.splice(5, 1)[0].all())).toBe('thread_not_found');
    for (const [index, turn] of turns.entries()) {
      const whole = await streams[index].all();
      expect([textOf(whole), outcomeOf(whole)]).toEqual([answer(script.words), 'success']);
      expect(await turn.replay(b)).toEqual(whole);
    }
    expect(await doomed.thread(b)).toMatchObject({ code: 'thread_not_found' });
  });

  it('has its run cancelled first when the delete comes through the other replica', async () => {
    const turn = new Turn({ gate: 'never' });
    const own = await turn.begin(a);
    expect((await b.api.fetch(`/threads/${turn.threadId}`, { method: 'DELETE' })).status).toBe(204);
    expect(outcomeOf(await own.all())).toBe('cancelled');
    expect(await turn.thread(a)).toMatchObject({ code: 'thread_not_found' });
  });
});

it('migrates once when several replicas start together', async () => {
  const together = new Cluster();
  const { schema } = together.database;
  // Their boots take different times, so they are lined up behind the migration's own lock.
  const client = new pg.Client(together.database.url);
  await client.connect();
  await client.query('SELECT pg_advisory_lock(hashtext($1))', [`"${schema}".agui_schema`]);
  const starting = Promise.all([together.start(), together.start(), together.start()]);
  const waiting = 'SELECT FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY(pg_blocking_pids(pid))';
  await until(async () => (await client.query(waiting)).rowCount === 3, 50_000).finally(() => client.end());

  for (const replica of await starting) expect(outcomeOf(await new Turn().complete(replica))).toBe('success');
  expect(await together.query('SELECT version FROM agui_schema WHERE version = 1')).toHaveLength(1);
});
