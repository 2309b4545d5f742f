import { randomUUID } from 'node:crypto';
import { textOf, until } from '../support/sse.js';
import { answer, word } from './fixture/script.js';
import { Cluster } from './support/cluster.js';
import type { Replica } from './support/replica.js';
import { countTo, idsOf, outcomeOf, Turn } from './support/turn.js';

it.concurrent('ends the run of a killed replica once its lease of 15 s is over, and keeps its text', async () => {
  const cluster = new Cluster();
  const [a, b] = await cluster.pair();
  const turn = new Turn({ gate: 'never' });
  await turn.begin(a);
  const follower = await turn.follow(b);
  await follower.until(({ delta }) => delta === word('alice', 1));

  await a.stop('SIGKILL');
  const [{ expiry, isWithinDefault }] = await cluster.query(
    `SELECT lease_expires_at AS expiry, lease_expires_at <= now() + '15 s' AS "isWithinDefault" FROM agui_runs`,
  );
  const stream = await follower.all();
  const [{ finished_at }] = await cluster.rows('runs', turn.threadId);
  expect([isWithinDefault, finished_at >= expiry]).toEqual([true, true]);
  expect(outcomeOf(stream)).toBe('run_lost');
  expect(idsOf(stream)).toEqual(countTo(stream.length));

  const next = turn.next();
  expect(outcomeOf(await next.complete(b))).toBe('success');
  expect(cluster.ledger.read({ runId: next.runId })[0].saw).toEqual([turn.text, answer(2), next.text]);
});

it.concurrent('lets a replica that was frozen past its lease write nothing', async () => {
  const cluster = new Cluster();
  const [a, b] = await Promise.all([cluster.start({ timing: { leaseMs: 3000 } }), cluster.start()]);
  const turn = new Turn({ words: 10_000, pauseMs: 10 });
  const own = await turn.begin(a);
  const follower = await turn.follow(b);

  a.freeze();
  expect(outcomeOf(await follower.all())).toBe('run_lost');
  expect(outcomeOf(await turn.next().complete(b))).toBe('success');
  const stored = () => Promise.all([cluster.rows('runs', turn.threadId), cluster.rows('events', turn.threadId)]);
  const before = await stored();

  a.thaw();
  expect((await own.all()).at(-1)!.event.type).toBe('RUN_ERROR');
  expect(outcomeOf(await new Turn().complete(a))).toBe('success');
  expect(await stored()).toEqual(before);
  expect(outcomeOf(await turn.next().complete(a))).toBe('success');
});

it.concurrent('refuses the writes of a replica that still believes in its lease', async () => {
  const cluster = new Cluster();
  const a = await cluster.start();
  const turn = new Turn({ gate: 'go' });
  const own = await turn.begin(a);
  await until(async () => (await cluster.rows('events', turn.threadId)).length);

  await cluster.query('UPDATE agui_runs SET lease = gen_random_uuid(), lease_expires_at = now() + $1', ['2 s']);
  cluster.ledger.open('go');
  expect(outcomeOf(await own.all())).toBe('run_lost');
  const stored = await turn.replay(a);
  expect([textOf(stored), outcomeOf(stored)]).toEqual([answer(2), 'run_lost']);
});

describe('an approval', () => {
  async function pause(replica: Replica) {
    const invoice = randomUUID();
    const turn = new Turn({ invoice });
    const [{ id }] = (await turn.complete(replica)).at(-1)!.event.outcome.interrupts;
    const resume = [{ interruptId: id, status: 'resolved', payload: { approved: true } }];
    return { invoice, turn, approve: (payGate?: string) => turn.next({ payGate }, { resume }) };
  }

  const resultsIn = (thread: any) => thread.messages.flatMap((m: any) => (m.role === 'tool' ? m.content : []));

  it.concurrent('outlives a restart, and runs once on another replica as the approver', async () => {
    const cluster = new Cluster();
    const a = await cluster.start();
    const { invoice, turn, approve } = await pause(a);
    await a.stop('SIGTERM');
    const [, b] = await Promise.all([a.start(), cluster.start()]);

    expect((await turn.thread(b)).interrupts).toHaveLength(1);
    expect(outcomeOf(await approve().complete(b))).toBe('success');
    const repeats = await Promise.all([a, b, a, b].map((replica) => approve().complete(replica)));
    expect(repeats.map(outcomeOf)).toEqual(Array(4).fill('success'));
    expect(cluster.ledger.read({ what: 'paid' })).toMatchObject([{ invoice, user: 'alice' }]);
    expect(resultsIn(await turn.thread(a))).toEqual([`Paid ${invoice}`]);
  });

  it.concurrent('whose tool was running in a crash has an unknown outcome, and never runs again', async () => {
    const cluster = new Cluster();
    const [a, b] = await Promise.all([cluster.start({ timing: { leaseMs: 3000 } }), cluster.start()]);
    const { turn, approve } = await pause(b);
    const crashed = approve('never');
    await crashed.post(a);
    await until(() => cluster.ledger.read({ what: 'paid' }).length);
    await a.stop('SIGKILL');
    expect(outcomeOf(await crashed.replay(b))).toBe('run_lost');

    const again = approve();
    expect(outcomeOf(await again.complete(b))).toBe('success');
    expect(cluster.ledger.read({ runId: again.runId })[0].saw!.at(-1)).toMatch(/^Outcome unknown/);
    expect(resultsIn(await turn.thread(b))).toEqual([expect.stringMatching(/^Outcome unknown/)]);
    expect(cluster.ledger.read({ what: 'paid' })).toHaveLength(1);
  });
});
