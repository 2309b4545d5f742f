import { randomUUID } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { apiAt } from '../../support/app.js';
import { textOf } from '../../support/sse.js';
import { answer } from '../fixture/script.js';
import { Cluster } from '../support/cluster.js';
import { onLoopback } from '../support/tcp-proxy.js';
import { countTo, outcomeOf, Turn } from '../support/turn.js';
import { startNginx, startPgBouncer, type Server } from './servers.js';

const IDLE_MS = 3000;

describe.each([true, false])('behind nginx and PgBouncer, with database.pooler %s', (pooler) => {
  const cluster = new Cluster({ timing: { heartbeatMs: 200 } });
  const servers: Server[] = [];
  let a: { api: ReturnType<typeof apiAt> };
  let b: typeof a;

  beforeAll(async () => {
    servers.push(await startPgBouncer(cluster.database.url!));
    const replicas = await cluster.pair({
      database: { url: onLoopback(cluster.database.url!, servers[0].port), pooler },
    });
    servers.push(await startNginx({ a: replicas[0].port, b: replicas[1].port }, IDLE_MS));
    [a, b] = ['a', 'b'].map((name) => ({ api: apiAt(`http://127.0.0.1:${servers[1].port}/${name}/agui`) }));
  });

  afterAll(() => Promise.all(servers.map((server) => server.stop())));

  it('runs many threads at once, each on both replicas', async () => {
    const chat = async () => {
      const turn = new Turn({ pauseMs: 5 });
      for (const replica of [a, b, a]) expect(outcomeOf(await turn.next().complete(replica))).toBe('success');
      expect((await turn.thread(b)).messages).toHaveLength(6);
    };
    await Promise.all(countTo(20).map(chat));
  });

  it('delivers events as they happen, and keeps a quiet stream open past the idle limit', async () => {
    const gate = randomUUID();
    const turn = new Turn({ gate });
    const [own, follower] = [await turn.begin(a), await turn.follow(b)];
    // Its cursor is at the last event so far, so it has nothing to read until the gate opens.
    const rejoined = turn.replay(b, 4);
    await setTimeout(IDLE_MS + 500);
    cluster.ledger.open(gate);

    expect(textOf(await own.all())).toBe(answer(4));
    expect(await follower.all()).toEqual(await own.all());
    expect(await rejoined).toEqual((await own.all()).slice(4));
  });

  it('stops a run through the other replica', async () => {
    const turn = new Turn({ gate: 'never' });
    const own = await turn.begin(a);
    expect(await turn.stop(b)).toEqual({ stopped: true });
    expect(outcomeOf(await own.all())).toBe('cancelled');
  });

  it('cancels a run whose client has left', async () => {
    const turn = new Turn({ gate: 'never' });
    await (await turn.begin(a, 'cancel')).leave();
    expect(outcomeOf(await turn.replay(b))).toBe('cancelled');
  });
});
