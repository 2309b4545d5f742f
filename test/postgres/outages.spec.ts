import { SessionRepository } from 'nestjs-agui';
import { startApp } from '../support/app.js';
import { textOf, until } from '../support/sse.js';
import { answer, word } from './fixture/script.js';
import { Cluster, type ProxiedReplica } from './support/cluster.js';
import { TcpProxy } from './support/tcp-proxy.js';
import { countTo, idsOf, outcomeOf, Turn } from './support/turn.js';

const isEndOfText = (event: any) => event.type === 'TEXT_MESSAGE_END';

async function expectRefusal(replica: ProxiedReplica) {
  const stop = replica.api.fetch('/threads/any/runs/any/stop', { method: 'POST' });
  for (const response of await Promise.all([new Turn().post(replica), stop, replica.api.fetch('/threads')]))
    expect([response.status, await response.text()]).toEqual([503, expect.stringContaining('database_unavailable')]);
}

async function expectRecovery(replica: ProxiedReplica, turn: Turn) {
  await until(async () => (await replica.api.fetch('/threads')).ok);
  expect(outcomeOf(await turn.next({}, { agent: 'enqueue' }).complete(replica))).toBe('success');
}

describe('when Postgres goes away mid-run', () => {
  it.concurrent('tokens keep flowing, new runs get 503, and the run commits once it is back', async () => {
    const cluster = new Cluster();
    const [a, b] = await Promise.all([cluster.startBehindProxy(), cluster.startBehindProxy()]);
    const turn = new Turn({ gate: 'go' });
    const [own, follower] = [await turn.begin(a), await turn.follow(b)];

    for (const { network } of [a, b]) network.refuse();
    cluster.ledger.open('go');
    expect(textOf(await own.until(isEndOfText))).toBe(answer(4));
    let closed = false;
    const whole = own.all().finally(() => (closed = true));
    await expectRefusal(a);
    expect(closed).toBe(false);

    for (const { network } of [a, b]) network.restore();
    expect(outcomeOf(await whole)).toBe('success');
    expect(await follower.all()).toEqual(await whole);
    await expectRecovery(a, turn);
  });

  it.concurrent('connections that break again and again lose no event and repeat none', async () => {
    const cluster = new Cluster();
    const a = await cluster.startBehindProxy();
    const turn = new Turn({ words: 200, pauseMs: 10 });
    const own = await turn.begin(a);
    const cutting = setInterval(() => a.network.cut(), 90);
    await own.until(isEndOfText).finally(() => clearInterval(cutting));

    const whole = await own.all();
    expect([outcomeOf(whole), idsOf(whole)]).toEqual(['success', countTo(204)]);
    await expectRecovery(a, turn);
    expect(await turn.replay(a)).toEqual(whole);
  });

  it.concurrent('half-open connections are given up in time for the run to commit, and LISTEN returns', async () => {
    const cluster = new Cluster({ timing: { leaseMs: 30_000 } });
    const a = await cluster.startBehindProxy();
    const turn = new Turn({ gate: 'go' });
    const own = await turn.begin(a);
    await until(() => a.network.listeners);

    a.network.silence();
    a.network.restore();
    cluster.ledger.open('go');
    const whole = await own.all();
    expect(outcomeOf(whole)).toBe('success');
    await expectRecovery(a, turn);
    expect(await turn.replay(a)).toEqual(whole);
    await until(() => a.network.listeners);
  });

  it.concurrent.each(['refuse', 'silence'] as const)('past the lease (%s), the run ends in error', async (fault) => {
    // A heartbeat is due many times while a request waits for the database, and must not turn its 503 into a 200.
    const cluster = new Cluster({ timing: { leaseMs: 3000, heartbeatMs: 200 } });
    const a = await cluster.startBehindProxy();
    const turn = new Turn({ gate: 'never' });
    const own = await turn.begin(a);
    await until(async () => (await cluster.rows('events', turn.threadId)).length);

    a.network[fault]();
    const refused = expectRefusal(a);
    expect(outcomeOf(await own.all())).toBe('database_unavailable');
    await until(() => cluster.ledger.read({ what: 'ended', runId: turn.runId }).length);
    await refused;

    a.network.restore();
    await expectRecovery(a, turn);
    const stored = await turn.replay(a);
    expect([textOf(stored), outcomeOf(stored)]).toEqual([answer(2), 'run_lost']);
  });

  it.concurrent('a run ends once it has more unwritten events than its limit', async () => {
    const cluster = new Cluster({ timing: { leaseMs: 600_000 }, limits: { unwrittenBytes: 100_000 } });
    const a = await cluster.startBehindProxy();
    const own = await new Turn({ words: 10_000, pauseMs: 10, padding: 1000 }).begin(a);
    await own.until(({ delta }) => delta === word('alice', 120, 1000));

    a.network.refuse();
    const whole = await own.all();
    expect(outcomeOf(whole)).toBe('database_unavailable');
    expect(whole.length).toBeGreaterThan(120);
  });
});

describe('LISTEN', () => {
  it.concurrent('wakes a replica that follows a run, also after its connection broke', async () => {
    const cluster = new Cluster();
    const { proxy, url } = await TcpProxy.before(cluster.database.url!);
    const [a, listener] = await Promise.all([cluster.start(), startApp({ database: { ...cluster.database, url } })]);
    const woken: string[] = [];
    listener.nest.get(SessionRepository).journal.onWake((thread) => woken.push(thread));
    const isWokenByFollowedRun = async () => {
      const turn = new Turn({ gate: 'never' });
      await turn.begin(a);
      const follower = await turn.follow({ api: listener });
      await turn.stop(a);
      await follower.all();
      return woken.includes((await cluster.rows('runs', turn.threadId))[0].thread);
    };

    try {
      await until(isWokenByFollowedRun);
      proxy.cut();
      await until(() => proxy.listeners);
      await until(isWokenByFollowedRun);
    } finally {
      await listener.close();
      proxy.close();
    }
  });

  it.concurrent('is stood in for by polling, and comes back', async () => {
    const cluster = new Cluster();
    const replicas = await Promise.all([cluster.startBehindProxy(), cluster.startBehindProxy()]);
    const [a, b] = replicas;
    for (const { network } of replicas) {
      await until(() => network.listeners);
      network.refusesListen = true;
      network.cut();
    }
    for (const { api } of replicas) await until(async () => (await api.fetch('/threads')).ok);

    const turn = new Turn({ gate: 'never' });
    const [own, follower] = [await turn.begin(a), await turn.follow(b)];
    expect(await turn.stop(b)).toEqual({ stopped: true });
    expect(outcomeOf(await own.all())).toBe('cancelled');
    expect(await follower.all()).toEqual(await own.all());

    for (const { network } of replicas) {
      expect(network.listeners).toBe(0);
      network.refusesListen = false;
      await until(() => network.listeners === 1);
    }
  });
});
