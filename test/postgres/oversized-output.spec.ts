import { freshDatabase, query } from '../support/database.js';
import { textOf, until } from '../support/sse.js';
import { answer } from './fixture/script.js';
import { newLedger, startLocalApp, type LocalApp } from './support/local-app.js';
import { slowDownLargeWrites } from './support/slow-writes.js';
import { countTo, outcomeOf, Turn } from './support/turn.js';

const MB = 2 ** 20;
const database = freshDatabase();
const limited = { ...database, url: Object.assign(new URL(database.url!), { search: 'statement_timeout=1000' }).href };
const ledger = newLedger();
let app: LocalApp;

beforeAll(async () => {
  app = await startLocalApp(limited, ledger, { limits: { unreadBytes: 128 * MB } });
  await query(database, slowDownLargeWrites(8 * MB));
});
afterAll(() => app.close());

describe('under a statement_timeout of 1 s', () => {
  it('a tool that returns 40 MB succeeds, since its blob is written in chunks', async () => {
    expect(outcomeOf(await new Turn({ reportSize: 40 * MB }).complete(app))).toBe('success');
  });

  it('an event of 40 MB fails its own run alone, and the thread goes on', async () => {
    const log = app.recordLog();
    const culprit = new Turn({ eventSize: 40 * MB });
    let isOver = false;
    const failed = culprit.complete(app).finally(() => (isOver = true));
    const outcomes = new Set<string>();
    const chat = async () => {
      while (!isOver) {
        const stream = await new Turn({ pauseMs: 100 }).complete(app);
        outcomes.add(`${outcomeOf(stream)} ${textOf(stream)}`);
      }
    };
    await Promise.all(countTo(4).map(chat));

    expect(outcomeOf(await failed)).toBe('output_not_stored');
    expect([...outcomes]).toEqual([`success ${answer(4)}`]);
    expect(log.filter((line) => line.startsWith('error'))).toEqual([
      expect.stringMatching(new RegExp(`The database refused .*${culprit.runId}`)),
    ]);
    expect(await app.agui.health()).toMatchObject({ database: true, activeRuns: 0 });
    expect((await culprit.thread(app)).turns).toMatchObject([
      { status: 'failed', error: { code: 'output_not_stored' } },
    ]);
    expect(outcomeOf(await culprit.next().complete(app))).toBe('success');
  });

  describe('with more threads than one statement can delete', () => {
    const THREADS = 60;
    const countThreads = async (tenant: string) =>
      (await query(database, 'SELECT FROM agui_threads WHERE tenant = $1', [tenant])).length;
    const fill = (tenant: string) =>
      Promise.all(countTo(THREADS).map(() => new Turn().complete(app.as(`${tenant}/ann`))));

    beforeAll(() =>
      query(
        database,
        `CREATE FUNCTION slow_delete() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(0.02); RETURN OLD; END';
        CREATE TRIGGER slow_delete BEFORE DELETE ON agui_threads FOR EACH ROW EXECUTE FUNCTION slow_delete()`,
      ),
    );

    it('a tenant is erased', async () => {
      await fill('leaving');
      expect(await app.agui.erase({ tenant: 'leaving' })).toEqual({ threads: THREADS });
      expect(await countThreads('leaving')).toBe(0);
    });

    it('idle threads expire', async () => {
      await fill('idle');
      expect(await countThreads('idle')).toBe(THREADS);
      const expiring = await startLocalApp(limited, ledger, { retention: { threadsMs: 100 } });
      await until(async () => (await countThreads('idle')) === 0).finally(expiring.close);
    });
  });
});
