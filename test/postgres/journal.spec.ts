import { framesOf, textOf, until, type Frame } from '../support/sse.js';
import { answer } from './fixture/script.js';
import { Cluster } from './support/cluster.js';
import type { Replica } from './support/replica.js';
import { countTo, idsOf, outcomeOf, Turn } from './support/turn.js';

describe('expiry', () => {
  const cluster = new Cluster({ retention: { eventsMs: 300 } });
  let a: Replica;
  let b: Replica;
  const expired = ({ threadId }: Turn) => until(async () => !(await cluster.rows('events', threadId)).length);
  const typesOf = (stream: Frame[]) => stream.map(({ event }) => event.type);

  beforeAll(async () => {
    [a, b] = await cluster.pair();
  });

  it('lets snapshots stand in for the events', async () => {
    const turn = new Turn();
    const closing = (await turn.complete(a)).at(-1);
    await expired(turn);

    const replay = await turn.replay(b);
    expect(typesOf(replay)).toEqual(['RUN_STARTED', 'MESSAGES_SNAPSHOT', 'STATE_SNAPSHOT', 'RUN_FINISHED']);
    expect(replay[1].event.messages).toMatchObject([{ content: turn.text }, { content: answer(4) }]);
    expect(replay.at(-1)).toEqual(closing);
    expect(await turn.replay(b, 3)).toEqual(replay.slice(1));
    expect(await turn.complete(b)).toEqual(replay);
  });

  it('spares a run that is still going', async () => {
    const [live, later] = [new Turn({ gate: 'never' }), new Turn()];
    await live.begin(a);
    await live.follow(b);
    await later.complete(a);
    await expired(later);

    const follower = await live.follow(b);
    await live.stop(b);
    expect(textOf(await follower.all())).toBe(answer(2));
  });

  it('works through a backlog in bounded statements', async () => {
    const turn = new Turn();
    await turn.complete(a);
    await cluster.query(`
      CREATE TABLE deletions (size bigint);
      CREATE FUNCTION count_deletion() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT
        AS 'BEGIN INSERT INTO deletions SELECT count(*) FROM gone; RETURN NULL; END';
      CREATE TRIGGER counted AFTER DELETE ON agui_events REFERENCING OLD TABLE AS gone EXECUTE FUNCTION count_deletion();
      INSERT INTO agui_events (thread, seq, last_event, events)
        SELECT id, 1, generate_series(100, 3600), '{}' FROM (SELECT id FROM agui_threads ORDER BY id DESC LIMIT 1) t`);
    await expired(turn);
    expect(await cluster.query('SELECT max(size)::int FROM deletions')).toEqual([{ max: 1000 }]);
  });
});

describe('a reader that stops reading', () => {
  it('is dropped on either replica while the run and other readers go on, and can rejoin', async () => {
    // The run is far larger than the limit and what the sockets hold.
    const cluster = new Cluster({ limits: { unreadBytes: 2 ** 20 }, timing: { heartbeatMs: 100 } });
    const [a, b] = await cluster.pair();
    const turn = new Turn({ words: 300, pauseMs: 5, padding: 80_000 });
    const stalled = [await turn.post(a), await turn.events(b)];
    const readToEnd = async (first: Response) => {
      const seen: Frame[] = [];
      let drops = 0;
      for (let response = first; ; drops++, response = await turn.events(b, seen.at(-1)?.id)) {
        try {
          for await (const frame of framesOf(response)) seen.push(frame);
          return { seen, drops };
        } catch (error) {
          expect(String(error)).toMatch('terminated');
        }
      }
    };
    const { seen: whole } = await readToEnd(await turn.events(a));
    expect([idsOf(whole), outcomeOf(whole)]).toEqual([countTo(304), 'success']);
    for (const response of stalled) {
      const { seen, drops } = await readToEnd(response);
      expect(drops).toBeGreaterThan(0);
      expect(idsOf(seen)).toEqual(countTo(304));
    }
  });
});
