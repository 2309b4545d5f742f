import { Readable } from 'node:stream';
import { userMessage } from '../../support/app.js';
import { frames, until } from '../../support/sse.js';
import { Cluster } from '../support/cluster.js';
import type { Replica } from '../support/replica.js';
import { outcomeOf, Turn } from '../support/turn.js';

const MB = 2 ** 20;
const cluster = new Cluster();
const start = () => cluster.start({}, { heapMegabytes: 512 });
let replica: Replica;
beforeAll(async () => void (replica = await start()));

const runsOf = async (turn: Turn) => (await replica.api.json(`/threads/${turn.threadId}/runs`)).runs;
/** Starts the run, reads none of it, and waits for its end. */
async function ending(turn: Turn) {
  await (await turn.post(replica)).body!.cancel();
  return until(async () => (await runsOf(turn)).find(({ finishedAt }) => finishedAt), 200_000);
}
const expectWorking = async () =>
  expect(
    outcomeOf(await frames(await replica.api.post('reject', { messages: [userMessage('hi')] }, { user: 'bob' }))),
  ).toBe('success');

describe('with a 512 MB heap and the default limits', () => {
  test('twenty bodies of 40 MB at once wait or get 429, and another user is served before them', async () => {
    const filler = Buffer.alloc(40 * MB, 'x');
    let answered = 0;
    const posts = Array.from({ length: 20 }, async (_, index) => {
      const parts = [
        Buffer.from(`{"threadId":"big${index}","runId":"r","messages":[],"context":[{"description":"","value":"`),
        filler,
        Buffer.from('"}]}'),
      ];
      const length = String(parts.reduce((sum, part) => sum + part.length, 0));
      const headers = {
        authorization: 'Bearer alice',
        'content-type': 'application/json',
        ...(index % 2 && { 'content-length': length }),
      };
      const init = { method: 'POST', headers, body: Readable.toWeb(Readable.from(parts)), duplex: 'half' };
      const response = await fetch(`${replica.api.url}/reject`, init as any);
      const outcome = response.ok ? outcomeOf(await frames(response)) : (await response.json()).code;
      answered++;
      return outcome;
    });
    await until(() => answered > 0);
    await expectWorking();
    expect(answered).toBeLessThan(10);
    expect(
      (await Promise.all(posts)).filter((outcome) => outcome !== 'too_many_bytes' && outcome !== 'success'),
    ).toEqual([]);
  }, 120_000);

  test('a run that yields for ever fails at the limit of its output', async () => {
    const run = await ending(new Turn({ words: 1e9, padding: 20_000 }));
    expect(run.error).toEqual({ code: 'limit_exceeded', message: expect.stringContaining('limits.outputBytes') });
    await expectWorking();
  }, 120_000);

  test('a run that rewrites a 4 MB state faster than it can be stored waits for the database', async () => {
    const turn = new Turn({ stateRewrites: 100 });
    expect((await ending(turn)).status).toBe('completed');
    const replays = await Promise.all(
      Array.from({ length: 40 }, async () => {
        const response = await turn.events(replica, 100);
        return outcomeOf(await frames(response));
      }),
    );
    expect(new Set(replays)).toEqual(new Set(['success']));
  }, 240_000);

  test('a run of 150 such rewrites is recovered with its last state after its replica is killed', async () => {
    const turn = new Turn({ stateRewrites: 150, gate: 'never' });
    await (await turn.post(replica)).body!.cancel();
    const last = async () =>
      (
        await cluster.query(
          'SELECT max(last_event) AS id FROM agui_events JOIN agui_threads ON id = thread WHERE thread_id = $1',
          [turn.threadId],
        )
      )[0].id;
    await until(async () => (await last()) > 151, 200_000);
    await replica.stop();
    replica = await start();
    await cluster.query(`UPDATE agui_runs SET lease_expires_at = now() WHERE status = 'running'`);
    await until(async () => (await runsOf(turn))[0].error, 200_000);
    const { turns, state } = await turn.thread(replica);
    expect([turns[0].error.code, state.rewrite]).toEqual(['run_lost', 149]);
  }, 400_000);

  test('a run whose recovery has been cut short twice is ended without its output', async () => {
    const turn = new Turn({ words: 4, padding: MB, gate: 'never' });
    const stream = await turn.begin(replica);
    await until(async () => (await cluster.rows('events', turn.threadId)).some(({ last_event }) => last_event >= 4));
    await cluster.query(`UPDATE agui_runs SET recoveries = 2, lease_expires_at = now() WHERE status = 'running'`);
    await until(async () => (await runsOf(turn))[0].error);
    expect((await turn.thread(replica)).messages).toHaveLength(1);
    // The replica is alive, and holds the thread until its next renewal fails.
    expect(outcomeOf(await stream.all())).toBe('run_lost');
    expect(outcomeOf(await turn.next().complete(replica))).toBe('success');
  });
});
