import { setTimeout } from 'node:timers/promises';
import { frames, textOf, until } from '../support/sse.js';
import { answer } from './fixture/script.js';
import { Cluster } from './support/cluster.js';
import { countTo, outcomeOf, Turn } from './support/turn.js';

it.concurrent('loses no run in a rolling restart under load', async () => {
  const cluster = new Cluster();
  const replicas = await cluster.pair();
  const outcomes: string[] = [];
  let rolling = true;
  const chat = async (worker: number) => {
    for (let turn = new Turn({ words: 10, pauseMs: 40 }), attempt = worker; rolling; attempt++) {
      // As a load balancer does: whatever was not answered, or was refused, goes to the other replica.
      const response = await turn.post(replicas[attempt % 2], 'cancel').catch(() => undefined);
      if (!response || response.status === 503) {
        await setTimeout(20);
        continue;
      }
      const stream = await frames(response);
      outcomes.push(`${outcomeOf(stream)} ${textOf(stream)}`);
      turn = turn.next({ words: 10, pauseMs: 40 });
    }
  };
  const workers = Promise.all(countTo(12).map(chat));
  for (const replica of replicas) {
    const before = outcomes.length;
    await until(() => outcomes.length > before + 20);
    await replica.stop('SIGTERM');
    await replica.start();
  }
  rolling = false;
  await workers;

  expect(new Set(outcomes)).toEqual(new Set([`success ${answer(10)}`]));
  expect(await cluster.query('SELECT status, count(*)::int FROM agui_runs GROUP BY status')).toEqual([
    { status: 'completed', count: outcomes.length },
  ]);
});

it.concurrent('refuses new and queued runs while it lets a live one finish', async () => {
  const cluster = new Cluster();
  const a = await cluster.start();
  const turn = new Turn({ gate: 'go' }, { agent: 'enqueue' });
  const own = await turn.begin(a);
  const queued = turn.next().post(a);

  const exit = a.stop('SIGTERM');
  for (const response of [await queued, await new Turn().post(a)])
    expect([response.status, await response.json()]).toMatchObject([503, { code: 'shutting_down' }]);
  cluster.ledger.open('go');
  expect(outcomeOf(await own.all())).toBe('success');
  await exit;
});

it.concurrent('cancels and commits what outlasts the grace period, and exits with streams open', async () => {
  const cluster = new Cluster({ shutdown: { graceMs: 500 } });
  const [a, b] = await cluster.pair();
  const [endless, elsewhere] = [new Turn({ gate: 'never' }), new Turn({ gate: 'go' })];
  const [own, other] = [await endless.begin(a), await elsewhere.begin(b)];
  const follower = await elsewhere.follow(a);
  const quiet = elsewhere.replay(a, 100).catch(() => 'cut');
  const unread = await new Turn({ words: 100, padding: 100_000 }).post(a);

  await a.stop('SIGTERM');
  expect(a.process.signalCode).toBe('SIGTERM');
  expect(outcomeOf(await own.all())).toBe('cancelled');
  expect(await endless.replay(b)).toEqual(await own.all());
  await expect(follower.all()).rejects.toThrow('terminated');
  expect(await quiet).toBe('cut');
  await expect(unread.text()).rejects.toThrow('terminated');
  cluster.ledger.open('go');
  expect(outcomeOf(await other.all())).toBe('success');
});

it.concurrent('gives up on its run and exits when the database is silent', async () => {
  // The lease outlasts the test, so only the shutdown's own deadline can end the run.
  const cluster = new Cluster({ shutdown: { graceMs: 500 }, timing: { leaseMs: 300_000 } });
  const a = await cluster.startBehindProxy();
  const own = await new Turn({ gate: 'never' }).begin(a);
  a.network.silence();

  await a.stop('SIGTERM');
  expect(a.process.signalCode).toBe('SIGTERM');
  expect(outcomeOf(await own.all())).toBe('database_unavailable');
});
