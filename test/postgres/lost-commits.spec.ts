import { randomUUID } from 'node:crypto';
import { freshDatabase, query } from '../support/database.js';
import { textOf } from '../support/sse.js';
import { answer, word } from './fixture/script.js';
import { backUp } from './support/backup.js';
import { newLedger, startLocalApp, type LocalApp } from './support/local-app.js';
import { countTo, outcomeOf, Turn } from './support/turn.js';

const database = freshDatabase();
const ledger = newLedger();
let a: LocalApp;
let b: LocalApp;

beforeAll(async () => {
  a = await startLocalApp(database, ledger);
  b = await startLocalApp(database, ledger);
});
afterAll(() => Promise.all([a.close(), b.close()]));

const textsOf = (thread: any) => thread.messages.map(({ content }: any) => content);
const givenTo = ({ runId }: Turn) => ledger.read({ what: 'began', runId })[0].saw;
const isSecondWord = ({ delta }: any) => delta === word('alice', 1);
/** A follower on the other replica reads the journal, so what it has seen is stored. */
const untilHalfIsStored = async (turn: Turn) => {
  const follower = await turn.follow(b);
  await follower.until(isSecondWord);
  return follower;
};
const expireLeases = () => query(database, "UPDATE agui_runs SET lease_expires_at = now() WHERE status = 'running'");

describe('when tenant B starts threads after those of tenant A were lost, and A goes on', () => {
  const ofA = countTo(20).map(() => new Turn({}, { text: 'A before' }));
  const ofB = countTo(20).map(() => new Turn({}, { text: 'B' }));
  const read = (turns: Turn[], user: string) =>
    Promise.all(turns.map(async (turn) => textsOf(await turn.thread(b.as(user)))));

  beforeAll(async () => {
    const restore = await backUp(database);
    await Promise.all(ofA.map((turn) => turn.complete(a.as('A/ann'))));
    await restore();
    await Promise.all(ofB.map((turn) => turn.complete(b.as('B/bob'))));
    await Promise.all(ofA.map((turn) => turn.next({}, { text: 'A after' }).complete(a.as('A/ann'))));
  });

  it("each tenant's threads hold its own messages alone", async () => {
    expect(await read(ofB, 'B/bob')).toEqual(ofB.map(() => ['B', answer(4, 'bob')]));
    expect(await read(ofA, 'A/ann')).toEqual(ofA.map(() => ['A after', answer(4, 'ann')]));
  });

  it('erasing A leaves nothing of it, and all of B', async () => {
    expect(await a.agui.erase({ tenant: 'A' })).toEqual({ threads: ofA.length });
    expect(await read(ofB, 'B/bob')).toEqual(ofB.map(() => ['B', answer(4, 'bob')]));
    expect(await query(database, 'SELECT FROM agui_runs')).toHaveLength(ofB.length);
  });
});

describe('a thread that went back in time', () => {
  it('goes on from what the other replica added, and not from the turn that was lost', async () => {
    const first = new Turn();
    await first.complete(a);
    const restore = await backUp(database);
    await first.next().complete(a);
    await restore();

    const [second, third] = [first.next(), first.next()];
    await second.complete(b);
    await third.complete(a);
    expect(givenTo(third)).toEqual([first.text, answer(4), second.text, answer(4), third.text]);
    expect(textsOf(await first.thread(b))).toEqual([...givenTo(third)!, answer(4)]);
  });

  it.each([
    ['from its cache', false],
    ['after reading it', true],
  ])('goes on %s without the ending that was lost', async (_, reads) => {
    const gate = randomUUID();
    const first = new Turn({ gate });
    const own = await first.begin(a);
    await untilHalfIsStored(first);
    const restore = await backUp(database);
    ledger.open(gate);
    expect(outcomeOf(await own.all())).toBe('success');
    await restore();
    await expireLeases();
    expect(outcomeOf(await first.replay(b))).toBe('run_lost');

    // After a turn elsewhere, the replica has to ask the database for what it lacks.
    if (reads) await first.next().complete(b);
    const last = first.next();
    await last.complete(a);
    expect(givenTo(last)!.slice(0, 2)).toEqual([first.text, answer(2)]);
    expect(textsOf(await first.thread(b))).toEqual([...givenTo(last)!, answer(4)]);
  });
});

describe('a live run', () => {
  it('that was lost ends for its follower, who sees nothing of the run that takes its place', async () => {
    const restore = await backUp(database);
    const gate = randomUUID();
    const turn = new Turn({ gate });
    const own = await turn.begin(a);
    const follower = await untilHalfIsStored(turn);
    await restore();

    const other = new Turn({ words: 10 });
    expect(outcomeOf(await other.complete(b.as('B/bob')))).toBe('success');
    ledger.open(gate);
    const followed = await follower.all();
    expect([textOf(followed), outcomeOf(followed)]).toEqual([answer(2), 'thread_not_found']);
    expect(outcomeOf(await own.all())).toBe('thread_not_found');
    expect(textsOf(await other.thread(a.as('B/bob')))).toEqual([other.text, answer(10, 'bob')]);
  });

  it.each([
    ['commits', 0],
    ['writes more events', 300],
  ])('whose lease was kept, but not all its events, is lost when it %s', async (_, pauseMs) => {
    const gate = randomUUID();
    const turn = new Turn({ gate, pauseMs });
    const own = await turn.begin(a);
    await untilHalfIsStored(turn);
    await query(
      database,
      `DELETE FROM agui_events WHERE (thread, last_event) = (
        SELECT thread, max(last_event) FROM agui_events JOIN agui_threads ON id = thread WHERE thread_id = $1 GROUP BY thread)`,
      [turn.threadId],
    );

    ledger.open(gate);
    const seen = await own.all();
    expect(outcomeOf(seen)).toBe('run_lost');
    await expireLeases();
    const replay = await turn.replay(b);
    expect(outcomeOf(replay)).toBe('run_lost');
    expect(replay.slice(0, -1)).toEqual(seen.slice(0, replay.length - 1));
  });
});

it('asks again for an approval whose decision was lost, and gives the tool the same call id', async () => {
  const invoice = randomUUID();
  const turn = new Turn({ invoice });
  const [{ id }] = (await turn.complete(a)).at(-1)!.event.outcome.interrupts;
  const approve = () =>
    turn.next({}, { resume: [{ interruptId: id, status: 'resolved', payload: { approved: true } }] });
  const restore = await backUp(database);
  await approve().complete(a);
  await restore();

  expect((await turn.thread(a)).interrupts).toMatchObject([{ id }]);
  expect(ledger.read({ invoice })).toHaveLength(1);
  await approve().complete(a);
  const [first, second] = ledger.read({ invoice });
  expect([first.toolCallId, second.toolCallId]).toEqual([expect.any(String), first.toolCallId]);
});
