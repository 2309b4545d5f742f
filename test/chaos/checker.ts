import { isDeepStrictEqual } from 'node:util';
import { verifyEvents } from '@ag-ui/client';
import { EventSchema } from '@ag-ui/core/schemas';
import { from, lastValueFrom } from 'rxjs';
import type { Entry } from '../postgres/fixture/ledger.js';
import { outcomeOf } from '../postgres/support/turn.js';
import { textOf, type Frame } from '../support/sse.js';
import { isClosing, type Evidence, type Sighting, type Thread, type Violation } from './evidence.js';
import type { World } from './world.js';

const STATUS: Record<string, string> = { success: 'completed', interrupt: 'interrupted', cancelled: 'cancelled' };
const EXPECTED_ERRORS = ['run_lost', 'database_unavailable', 'thread_not_found', 'shutting_down'];

const RUNS = `SELECT t.user_id AS user, t.thread_id AS "threadId", t.created_at, r.run_id, r.status, r.opening, r.ending,
    r.closing, r.last_event, r.started_at < lag(r.finished_at) OVER earlier AS overlaps,
    (SELECT json_agg(json_build_array(last_event, events)) FROM agui_events e
      WHERE e.thread = r.thread AND e.seq = r.seq) AS chunks
  FROM agui_threads t JOIN agui_runs r ON r.thread = t.id
  WINDOW earlier AS (PARTITION BY r.thread ORDER BY r.seq) ORDER BY r.thread, r.seq`;

type Report = (promise: Violation['promise'], detail: string) => void;

function byThread<T>(items: T[], threadOf: (item: T) => Thread) {
  const key = ({ user, threadId }: Thread) => `${user}/${threadId}`;
  const groups = new Map<string, T[]>();
  for (const item of items) groups.set(key(threadOf(item)), [...(groups.get(key(threadOf(item))) ?? []), item]);
  return (thread: Thread) => groups.get(key(thread)) ?? [];
}

/** Compares what clients saw with the tables, read by plain SQL, and with what agents and tools really did. */
export async function check(world: World, evidence: Evidence) {
  const rowsOf = byThread(await world.query(RUNS), (row) => row);
  const entriesOf = byThread(world.ledger.read(), (entry) => entry);
  const sightingsOf = byThread(evidence.sightings, ({ thread }) => thread);

  for (const thread of evidence.threads) {
    const report: Report = (promise, detail) => evidence.report(promise, thread, detail);
    const [rows, entries] = [rowsOf(thread), entriesOf(thread)];
    for (const sighting of sightingsOf(thread).filter(({ frames }) => frames.length)) {
      const named = rows.filter((row) => row.run_id === sighting.runId);
      evidence.count('rejoins', sighting.rejoins);
      // A request that is repeated after a failure is a new run under the same id, and a rejoin gets the newest.
      if (sighting.rejoins && named.length > 1) evidence.count('streams not checked: rejoined a reused run id');
      else await checkStream(sighting, thread.deletedAt ? undefined : named, report);
    }
    for (const { status } of rows) evidence.count(`stored: ${status}`);
    if (rows.some(({ status }) => status === 'running')) report('no stuck thread', 'a run never ended');
    checkPayments(entries, thread.deletedAt ? undefined : rows, evidence, report);
    if (!thread.deletedAt) checkTurns(entries, rows, report);
    else if (rows[0]?.created_at < thread.deletedAt) report('no crash and no unexpected error', 'outlived its delete');
  }
}

async function checkStream({ frames, runId, message }: Sighting, rows: any[] | undefined, report: Report) {
  const problem = await problemOf(frames);
  if (problem) report('no malformed stream', `${runId}: ${problem}`);
  const { type, code } = frames.at(-1)!.event;
  if (type === 'RUN_ERROR' && !EXPECTED_ERRORS.includes(code)) report('no crash and no unexpected error', code);
  if (!rows || frames[0].id !== 1) return;

  const holdsMessage = ({ opening }: any) => opening.input.some((stored: any) => isDeepStrictEqual(stored, message));
  if (message ? !rows.some(holdsMessage) : !rows.length)
    return report('no acknowledged run is lost', `${runId} started, but it or its message is not stored`);
  if (type !== 'RUN_FINISHED') return;
  const isAsSeen = (row: any) =>
    row.status === STATUS[outcomeOf(frames)] &&
    isDeepStrictEqual(journalOf(row), frames) &&
    textOf(frames) === row.ending.output.map((m: any) => (m.role === 'assistant' && m.content) || '').join('');
  if (!rows.some(isAsSeen))
    report('no acknowledged run is lost', `${runId} is not stored as it was seen, but ${rows[0].status}`);
}

async function problemOf(frames: Frame[]) {
  const events = frames.map(({ event }) => event);
  const invalid = events.find((event) => !EventSchema.safeParse(event).success);
  if (invalid) return `not an event: ${JSON.stringify(invalid)}`;
  if (frames.slice(0, -1).some(isClosing)) return 'an event follows the closing one';
  // The RUN_ERROR of a lost run has its id from the journal, which can be behind what a client saw.
  const ids = frames.flatMap(({ id, event }) => (id === undefined || event.type === 'RUN_ERROR' ? [] : id));
  if (ids.some((id, index) => id !== ids[0] + index) || ids[0] > 2) return `the ids are ${ids.join()}`;
  return lastValueFrom(from(events).pipe(verifyEvents())).then(() => undefined, String);
}

function journalOf({ chunks, closing, last_event }: any): Frame[] {
  const frames: Frame[] = [];
  for (const [last, text] of chunks ?? []) {
    const lines: string[] = text.split('\n');
    for (const [index, line] of lines.entries()) {
      const id = last - lines.length + index + 1;
      frames[id - 1] = { id, event: JSON.parse(line) };
    }
  }
  return [...frames, { id: last_event, event: closing }];
}

function checkPayments(entries: Entry[], rows: any[] | undefined, evidence: Evidence, report: Report) {
  const promise = 'no tool runs twice or without approval';
  const paid = entries.flatMap(({ invoice }) => invoice ?? []);
  evidence.count('tools run', paid.length);
  if (new Set(paid).size < paid.length) report(promise, `paid ${paid.join()}`);
  if (!rows) return;

  const approved = rows
    .flatMap(({ opening }) => opening.interrupts ?? [])
    .filter(({ answer, interrupt }) => answer?.payload.approved && evidence.approved.has(interrupt.id))
    .map(({ continuation }) => continuation.args.invoice);
  for (const invoice of paid) if (!approved.includes(invoice)) report(promise, `${invoice} was not approved`);
  for (const { content } of rows.flatMap(({ opening, ending }) => [...opening.input, ...(ending?.output ?? [])])) {
    if (content?.startsWith('Outcome unknown')) evidence.count('outcomes unknown');
    if (content?.startsWith('Paid ') && !paid.includes(content.slice(5))) report(promise, `stored "${content}" unpaid`);
  }
}

function checkTurns(entries: Entry[], rows: any[], report: Report) {
  const promise = 'no two runs at once on a thread';
  for (const row of rows) if (row.overlaps) report(promise, `${row.run_id} began before the one before it ended`);
  // The agent of a killed or frozen replica cannot say when it ended. The leases above cover those runs.
  const lost = new Set(rows.filter(({ closing }) => closing?.code === 'run_lost').map((row) => row.run_id));
  let active: string | undefined;
  for (const { what, runId } of entries.filter((entry) => entry.what !== 'paid' && !lost.has(entry.runId))) {
    if (what === 'began' && active) report(promise, `the agent of ${runId} began while that of ${active} worked`);
    active = what === 'began' ? runId : undefined;
  }
}
