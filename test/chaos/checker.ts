import { isDeepStrictEqual } from 'node:util';
import { verifyEvents } from '@ag-ui/client';
import { EventSchema } from '@ag-ui/core/schemas';
import { from, lastValueFrom } from 'rxjs';
import { SEEN_CHARACTERS } from '../postgres/fixture/ledger.js';
import { outcomeOf } from '../postgres/support/turn.js';
import { textOf, type Frame } from '../support/sse.js';
import { checkDurableRun, checkEndings, checkFollower, checkJobs, checkSteps } from './background-checks.js';
import { isClosing, STATUS, strangerIn } from './evidence.js';
import type { Evidence, Facts, Sighting, Thread } from './evidence.js';
import { openStore, readThread, type Stored } from './stored.js';
import { inParallel, type World } from './world.js';

const EXPECTED_ERRORS = ['run_lost', 'database_unavailable', 'thread_not_found', 'shutting_down'];

function byThread<T>(items: T[], threadOf: (item: T) => Thread) {
  const key = ({ user, threadId }: Thread) => `${user}/${threadId}`;
  const groups = new Map<string, T[]>();
  for (const item of items) groups.set(key(threadOf(item)), [...(groups.get(key(threadOf(item))) ?? []), item]);
  return (thread: Thread) => groups.get(key(thread)) ?? [];
}

const textsIn = (runs: Stored['runs']) =>
  runs
    .flatMap(({ input, output }) => [...input.messages, ...(output?.messages ?? [])])
    .flatMap(({ content }) => (typeof content === 'string' ? content : []));

/** Compares what clients saw with what is stored, and with what agents and tools really did. */
export async function check(world: World, evidence: Evidence) {
  const store = await openStore(world.postgres.url);
  const entriesOf = byThread(world.ledger.read(), (entry) => entry);
  const sightingsOf = byThread(evidence.sightings, ({ thread }) => thread);
  const jobsOf = byThread(evidence.jobs, ({ thread }) => thread);
  const lossesOf = byThread(evidence.losses, ({ thread }) => thread);

  const threads = [...evidence.threads];
  await inParallel(16, async () => {
    while (threads.length) {
      const thread = threads.pop()!;
      const facts: Facts = {
        ...(await readThread(store, thread)),
        thread,
        entries: entriesOf(thread),
        lost: (what, runId) => lossesOf(thread).filter((loss) => loss.what === what && loss.runId === runId).length,
        report: (promise, detail) => evidence.report(promise, thread, detail),
      };
      for (const sighting of sightingsOf(thread).filter(({ frames }) => frames.length)) {
        evidence.count('rejoins', sighting.rejoins);
        if (sighting.agent !== 'durable') await checkStream(sighting, facts, evidence);
        else await checkFollower(sighting, facts, evidence);
      }
      checkStored(facts, evidence);
      checkPayments(facts, evidence);
      checkSteps(facts, evidence);
      if (thread.deletedAt) continue;
      checkJobs(jobsOf(thread), facts, evidence);
      for (const run of facts.runs) if (run.agent === 'durable') checkDurableRun(run, facts, evidence);
      checkEndings(facts, evidence);
      checkTurns(facts);
      checkHistories(facts);
    }
  });
}

function checkStored({ thread, runs, entries, createdAt, lost, report }: Facts, evidence: Evidence) {
  for (const { status, runId, error } of runs) {
    evidence.count(`stored: ${status}`);
    if (status === 'running') report('no stuck thread', `${runId} never ended`);
    if (error?.code === 'output_not_stored' && runId !== thread.oversizedRunId)
      report('no run is harmed by another', `the output of ${runId} was refused`);
  }
  const stranger = strangerIn(JSON.stringify([runs, entries]), thread);
  if (stranger) report('nothing is seen by the wrong user', `holds text of ${stranger}`);
  if (thread.deletedAt && createdAt && createdAt < thread.deletedAt && !lost('deletion'))
    report('no crash and no unexpected error', 'outlived its delete');
}

async function checkStream(sighting: Sighting, { thread, runs, entries, lost, report }: Facts, evidence: Evidence) {
  const { frames, runId, message, rejoins, refusal } = sighting;
  const named = runs.filter((run) => run.runId === runId);
  // A request that is repeated after a failure is a new run under the same id, and a rejoin gets the newest.
  // A job whose beginning was lost begins again, under a follower that may not even have lost its connection.
  // The agents' own notes count those too, since a deleted thread has no runs left to count.
  const begun = entries.filter((entry) => entry.what === 'began' && entry.runId === runId).length;
  if ((rejoins || sighting.isFollower) && Math.max(begun, named.length + lost('run', runId)) > 1)
    return evidence.count('streams not checked: rejoined a reused run id');

  const problem = await problemOf(frames);
  if (problem) report('no malformed stream', `${runId}, begun ${begun} times and rejoined ${rejoins}: ${problem}`);
  const { type, code } = frames.at(-1)!.event;
  const isExpected = EXPECTED_ERRORS.includes(code) || (code === 'output_not_stored' && thread.oversizedRunId);
  if (type === 'RUN_ERROR' && !isExpected) report('no crash and no unexpected error', code);
  if (thread.deletedAt || frames[0].id !== 1 || lost('run', runId)) return;

  const promise = 'no acknowledged run is lost';
  if (refusal) report(promise, `a rejoin of ${runId} got ${refusal}`);
  if (!named.some(({ input }) => !message || input.messages.some((stored) => isDeepStrictEqual(stored, message))))
    return report(promise, `${runId} started, but it or its message is not stored`);
  if (type !== 'RUN_FINISHED' || lost('ending', runId)) return;
  const isAsSeen = ({ status, journal, output }: Stored['runs'][number]) =>
    status === STATUS[outcomeOf(frames)] &&
    isDeepStrictEqual(journal, frames) &&
    textOf(frames) === output!.messages.map(({ role, content }) => (role === 'assistant' && content) || '').join('');
  if (!named.some(isAsSeen)) report(promise, `${runId} is not stored as it was seen, but ${named[0].status}`);
}

async function problemOf(frames: Frame[]) {
  const events = frames.map(({ event }) => event);
  const invalid = events.find((event) => !EventSchema.safeParse(event).success);
  if (invalid) return `not an event: ${JSON.stringify(invalid)}`;
  if (frames.slice(0, -1).some(isClosing)) return 'an event follows the closing one';
  // The RUN_ERROR of a lost run has its id from the journal, which can be behind what a client saw.
  const ids = frames.flatMap(({ id, event }) => (id === undefined || event.type === 'RUN_ERROR' ? [] : id));
  // Snapshots have no ids, and stand for the run's opening events, however many those are.
  const first = frames[0].id === undefined ? ids[0] : 1;
  if (ids.some((id, index) => id !== first + index)) return `the ids are ${ids.join()}`;
  const numbers = textOf(frames).match(/(?<=>)\d+/g) ?? [];
  if (numbers.some((number, index) => Number(number) !== index)) return `the words are ${numbers.join()}`;
  return lastValueFrom(from(events).pipe(verifyEvents())).then(() => undefined, String);
}

function checkPayments({ thread, runs, interrupts, entries, lost, report }: Facts, evidence: Evidence) {
  const promise = 'no tool runs twice or without approval';
  const payments = entries.filter(({ what }) => what === 'paid');
  const paid = payments.map(({ invoice }) => invoice!);
  // A decision is committed with the beginning of its run. Each one that the database lost excuses one payment.
  const standing = payments
    .filter(
      ({ runId }, index) => payments.slice(0, index).filter((p) => p.runId === runId).length >= lost('run', runId),
    )
    .map(({ invoice }) => invoice!);
  evidence.count('tools run', paid.length);
  evidence.count('tools run whose decision was lost', paid.length - standing.length);
  if (new Set(standing).size < standing.length) report(promise, `paid ${standing.join()}`);
  else evidence.count('tools run again after a lost decision', paid.length - new Set(paid).size);
  if (thread.deletedAt) return;

  const approved = interrupts
    .filter(({ status, interrupt }) => status === 'approved' && evidence.approved.has(interrupt.id))
    .map(({ continuation }: any) => continuation.args.invoice);
  for (const invoice of standing) if (!approved.includes(invoice)) report(promise, `${invoice} was not approved`);
  for (const content of textsIn(runs)) {
    if (content.startsWith('Outcome unknown')) evidence.count('outcomes unknown');
    if (content.startsWith('Paid ') && !paid.includes(content.slice(5))) report(promise, `stored "${content}" unpaid`);
  }
}

function checkTurns({ runs, entries, lost, report }: Facts) {
  const promise = 'no two runs at once on a thread';
  for (const [index, { runId, startedAt }] of runs.entries())
    if (startedAt < (runs[index - 1]?.finishedAt ?? ''))
      report(promise, `${runId} began before the one before it ended`);
  // The agent of a killed or frozen replica cannot say when it ended. The leases above cover those runs.
  const hadNoLease = (runId: string) =>
    lost('run', runId) || runs.some((run) => run.runId === runId && run.error?.code === 'run_lost');
  let active: string | undefined;
  for (const { what, runId } of entries.filter((entry) => /began|ended/.test(entry.what) && !hadNoLease(entry.runId))) {
    if (what === 'began' && active) report(promise, `the agent of ${runId} began while that of ${active} worked`);
    active = what === 'began' ? runId : undefined;
  }
}

/** If a run is stored, so is all that came before it. A replica that remembers more has trusted its cache too far. */
function checkHistories({ runs, entries, lost, report }: Facts) {
  const stored = new Set(textsIn(runs).map((text) => text.slice(0, SEEN_CHARACTERS)));
  for (const { runId, saw } of entries.filter((entry) => !lost('run', entry.runId))) {
    // An approved tool runs before the agent does. Its result belongs to this same run, and can be lost with its lease.
    const isOwnResult = (text: string) =>
      entries.some((entry) => entry.runId === runId && text === `Paid ${entry.invoice}`);
    const unknown = saw?.find((text) => text && !stored.has(text) && !isOwnResult(text));
    if (unknown) report('an agent is given only what its thread holds', `${runId} was given "${unknown}"`);
  }
}
