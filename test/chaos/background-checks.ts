import { isDeepStrictEqual } from 'node:util';
import { AbstractAgent, verifyEvents } from '@ag-ui/client';
import { from, lastValueFrom } from 'rxjs';
import { DURABLE_STEPS, wordsOfStep } from '../postgres/fixture/script.js';
import { outcomeOf } from '../postgres/support/turn.js';
import type { Frame } from '../support/sse.js';
import { isClosing, STATUS, type Evidence, type Facts, type Job, type Sighting } from './evidence.js';

/** The default of `maxAttempts`. */
const MAX_ATTEMPTS = 3;
const UNKNOWN = 'Outcome unknown';

type Run = Facts['runs'][number];

/** What a run has put on the screen, in short. */
const outline = (messages: any[]): string[] =>
  messages
    .slice(messages.findLastIndex(({ role }) => role === 'user') + 1)
    .flatMap(({ content, toolCalls = [] }) => [
      ...(content ? [content.startsWith(UNKNOWN) ? UNKNOWN : content] : []),
      ...toolCalls.map((call: any) => call.function.arguments),
    ]);

/** How often the database was seen to lose something that the run had stored. */
const setbacksOf = (runId: string, { lost }: Facts) =>
  lost('run', runId) + lost('progress', runId) + lost('ending', runId);

export function checkJobs(jobs: Job[], facts: Facts, evidence: Evidence) {
  const { runs, unbegun, entries, lost, report } = facts;
  const begun: (Job & { seq: number })[] = [];
  for (const job of jobs) {
    const { runId, isOccurrence } = job;
    const promise = isOccurrence ? 'each occurrence of a schedule runs once' : 'no accepted job is lost or run twice';
    evidence.count(isOccurrence ? 'occurrences of schedules' : 'jobs accepted');
    // Under any id but that of another occurrence.
    const own = runs.filter(
      (run) =>
        run.input.messages.some(({ content }) => content === job.text) &&
        !jobs.some((other) => other !== job && other.runId === run.runId),
    );
    const starts = entries.filter((entry) => entry.what === 'began' && entry.runId === runId).length;
    if (own.length > 1 || starts > 1 + lost('run', runId)) report(promise, `${runId} ran twice`);
    if (own.length) begun.push({ ...job, seq: own[0].seq });
    else if (!lost('job', runId)) {
      const status = unbegun.find((run) => run.runId === runId)?.status ?? 'not stored';
      if (status !== 'cancelled' || !evidence.stopped.has(runId)) report(promise, `${runId} never ran: ${status}`);
    }
    if (own.length && Date.parse(own[0].startedAt) < job.dueFrom)
      report("a thread's jobs keep their order", `${runId} began before its time`);
  }
  for (const [index, job] of begun.entries()) {
    const isDueLater = ({ dueFrom }: Job, at: number) => dueFrom > job.dueBy || (dueFrom === job.dueBy && at > index);
    const overtaker = begun.find((other, at) => other.seq < job.seq && isDueLater(other, at));
    if (overtaker) report("a thread's jobs keep their order", `${overtaker.runId} overtook ${job.runId}`);
  }
}

export function checkSteps(facts: Facts, evidence: Evidence) {
  const { runs, entries, thread, report } = facts;
  const steps = entries.filter(({ what }) => what === 'stepped');
  evidence.count('durable steps', steps.length);
  for (const [index, { runId, step }] of steps.entries()) {
    const earlier = steps.slice(0, index).filter((other) => other.runId === runId && other.step === step).length;
    // A request that is repeated after a failure is a new run under the same id.
    const failures = runs.filter((run) => run.runId === runId).slice(0, -1).length;
    if (!earlier || (thread.deletedAt && facts.lost('deletion'))) continue;
    if (earlier > failures + setbacksOf(runId, facts))
      report("no step's tool runs twice", `${runId} took ${step} again`);
    else evidence.count('durable steps taken again after a lost commit');
  }
}

export function checkDurableRun(run: Run, facts: Facts, evidence: Evidence) {
  const { thread, entries, report } = facts;
  const { status, attempts, error, output } = run;
  const runId = run.runId!;
  const promise = 'a durable run completes as if nothing had happened';
  evidence.count(`durable runs: ${status}${attempts > 1 ? ', continued' : ''}`);
  if (status === 'cancelled' && evidence.stopped.has(runId)) return;
  if (error?.code === 'run_lost' && attempts >= MAX_ATTEMPTS) return;
  if (status !== 'completed') return report(promise, `${runId} is ${status} (${error?.code}) after ${attempts}`);
  if (setbacksOf(runId, facts) > facts.lost('run', runId)) return;

  const read = outline(output!.messages);
  const unknown = read.filter((text) => text === UNKNOWN).length;
  evidence.count('durable steps of unknown outcome', unknown);
  const expected = Array.from({ length: DURABLE_STEPS }, (_, step) => {
    const isTaken = entries.some((entry) => entry.runId === runId && entry.step === step);
    const result = isTaken && read[3 * step + 2] !== UNKNOWN ? `Took ${step}` : UNKNOWN;
    return [wordsOfStep(thread.user, step).join(''), JSON.stringify({ step }), result];
  });
  // Each lost replica had at most one tool at work.
  if (unknown >= attempts || !isDeepStrictEqual(read, expected.flat()))
    report(promise, `${runId} reads ${read.join('|')}`);
}

class Replay extends AbstractAgent {
  events: any[] = [];

  run() {
    return from(this.events);
  }
}

export async function checkFollower({ frames, runId, refusal }: Sighting, facts: Facts, evidence: Evidence) {
  const promise = 'a follower of a durable run ends in the stored screen';
  const [run, ...repeats] = facts.runs.filter((each) => each.runId === runId);
  if (facts.thread.deletedAt || repeats.length || setbacksOf(runId!, facts) || facts.lost('job', runId)) return;
  const report = (problem: string) => facts.report(promise, `${runId}: ${problem}`);
  if (refusal || !isClosing(frames.at(-1)!)) return report(`the stream is not closed, but ${refusal}`);
  if (frames.slice(0, -1).some(isClosing)) return report('an event follows the closing one');
  const status = STATUS[outcomeOf(frames)] ?? 'failed';
  const isStored = (each: { runId?: string; status: string }) => each.runId === runId && each.status === status;
  if (facts.unbegun.some(isStored)) return;
  if (!run || !isStored(run)) return report(`it is stored as ${run?.status}, but ends in ${outcomeOf(frames)}`);
  const ids = frames.flatMap(({ id }) => id ?? []);
  if (ids.some((id, index) => id <= ids[index - 1])) return report(`the ids are ${ids.join()}`);

  // A client that was ahead of the journal gets a fresh stream.
  const streams: Frame['event'][][] = [];
  for (const { event } of frames) {
    if (event.type === 'RUN_STARTED') streams.push([]);
    streams.at(-1)?.push(event);
  }
  evidence.count('followers of durable runs');
  evidence.count('followers given a fresh stream', streams.length > 1 ? 1 : 0);
  // Like a client that has loaded the thread. The stock one would append what it lacks behind the run's own messages.
  const before = facts.runs.filter(({ seq }) => seq < run.seq);
  const held = before.flatMap(({ input, output }) => [...input.messages, ...(output?.messages ?? [])]);
  const screen = new Replay({ initialMessages: [...held, ...run.input.messages] });
  try {
    for (const events of streams) await lastValueFrom(from(events).pipe(verifyEvents()));
    screen.events = streams.at(-1)!;
    await screen.runAgent();
  } catch (error) {
    return report(`${run.status} after ${run.attempts}, ${String(error)}`);
  }
  const [seen, stored] = [outline(screen.messages), outline(run.output!.messages)];
  if (!isDeepStrictEqual(seen, stored)) report(`${run.status}, it shows ${seen.join('|')} for ${stored.join('|')}`);
  if (run.status === 'completed' && screen.state.taken !== DURABLE_STEPS)
    report(`its state is at ${screen.state.taken}`);
}

export function checkEndings({ runs, unbegun, entries, lost, report }: Facts, evidence: Evidence) {
  const heard = entries.filter(({ ending }) => ending);
  const ended = [...runs, ...unbegun].filter(({ status }) => status !== 'running' && status !== 'queued');
  const tells = ({ ending }: (typeof heard)[number], { uid, status }: (typeof ended)[number]) =>
    ending!.id === uid && ending!.status === status;
  evidence.count('endings', ended.length);
  for (const run of ended)
    if (!heard.some((entry) => tells(entry, run))) report('every ending is heard', `nobody heard of ${run.runId}`);
  for (const entry of heard.filter(({ runId }) => !lost('run', runId) && !lost('ending', runId) && !lost('job', runId)))
    if (!ended.some((run) => tells(entry, run))) report('every ending is heard', `${entry.runId} did not end as heard`);
}
