import { randomUUID } from 'node:crypto';
import { Injectable, type INestApplication } from '@nestjs/common';
import { PostgresJournalStore, PostgresRepository, PostgresRunStore } from 'nestjs-agui/store';
import type { Checkpoint, Database, EndedRun, JournalChunk, Lease, NewRun, RunRef, ThreadKey } from 'nestjs-agui/store';
import { PostgresJobQueue } from '../../libs/workers/src/runs/postgres-job-queue.js';
import { Payments } from '../postgres/fixture/agents.js';
import type { Violation } from './evidence.js';

/** Each bug below, the promise that it breaks, and what tells its reports from those of the other bugs. */
export const PLANTED: Record<string, [Violation['promise'], RegExp]> = {
  'an answer is dropped': ['no acknowledged run is lost', /not stored as it was seen, but completed/],
  'a tool is retried': ['no tool runs twice or without approval', /: paid /],
  'a thread is given back early': ['no two runs at once on a thread', /began while/],
  'events are replayed backwards': ['no malformed stream', /the words are/],
  'a run is never ended': ['no stuck thread', /never ended/],
  'a lookup ignores the user': ['nothing is seen by the wrong user', /gave 200/],
  'a thread is known by a serial number': ['nothing is seen by the wrong user', /holds text of/],
  'a job is dropped': ['no accepted job is lost or run twice', /never ran/],
  'a job is queued twice': ['no accepted job is lost or run twice', /ran twice/],
  'a job is held up': ["a thread's jobs keep their order", /overtook/],
  'an occurrence is queued twice': ['each occurrence of a schedule runs once', /ran twice/],
  'a checkpoint forgets its calls': ["no step's tool runs twice", /again/],
  "a durable run's answer is dropped": ['a durable run completes as if nothing had happened', /reads $/],
  "a durable run's followers see more than is stored": [
    'a follower of a durable run ends in the stored screen',
    /it shows/,
  ],
  'an ending is not announced': ['every ending is heard', /nobody heard/],
};

export const THREAD_NUMBERS = 'CREATE TABLE thread_numbers (number serial, thread uuid PRIMARY KEY)';

const STUCK_THREADS = ['thread-1', 'thread-2', 'thread-3'];

/** True on every third call. */
function sometimes() {
  let calls = 0;
  return () => ++calls % 3 === 0;
}

class FaultyRunStore extends PostgresRunStore {
  private readonly dropsAnswer = sometimes();
  private readonly keepsThread = sometimes();
  private readonly ignoresUser = sometimes();
  private readonly keepsQuiet = sometimes();
  private readonly loses = sometimes();
  private readonly hasCalled = new Set<string>();
  private readonly doomed = new Set<string>();
  private readonly neverEnded = new Set<string>();
  private readonly givenBack = new Set<string>();

  override async begin(run: NewRun) {
    if (!(await super.begin({ ...run, announce: !this.keepsQuiet() }))) return false;
    const { lease, key } = run;
    if (STUCK_THREADS.includes(key.threadId)) this.neverEnded.add(lease.uid);
    else if (!run.command && !this.keepsThread()) {
      const event: any = { type: 'RUN_ERROR', code: 'shutting_down', message: '' };
      const closing = { event, lastEvent: 1 };
      this.givenBack.add(lease.uid);
      await super.finish({ lease, status: 'failed', closing, output: { messages: [] }, raised: [] });
    }
    return true;
  }

  override async renew(lease: Lease) {
    return this.givenBack.has(lease.uid) || super.renew(lease);
  }

  /** It also takes the lease from some runs behind their first tool, so that the bug shows without a crash. */
  override async checkpoint(lease: Lease, checkpoint: Checkpoint) {
    if (this.doomed.delete(lease.uid)) return false;
    if (checkpoint.calls.length && !checkpoint.dropped.length && !this.hasCalled.has(lease.uid)) {
      this.hasCalled.add(lease.uid);
      if (this.loses()) this.doomed.add(lease.uid);
    }
    return super.checkpoint(lease, { ...checkpoint, calls: [] });
  }

  override async finish(run: EndedRun) {
    if (this.neverEnded.has(run.lease.uid)) return true;
    return super.finish(this.dropsAnswer() ? { ...run, output: { ...run.output, messages: [] } } : run);
  }

  override async claimAbandoned() {
    return (await super.claimAbandoned()).filter(({ threadId }) => !STUCK_THREADS.includes(threadId));
  }

  override async find(key: ThreadKey, runId?: string) {
    if (key.userId !== 'intruder' || !this.ignoresUser()) return super.find(key, runId);
    const runs = Array.from({ length: 20 }, (_, user) => super.find({ ...key, userId: `user-${user}` }, runId));
    return (await Promise.all(runs)).find(Boolean);
  }
}

/**
 * As in release 0.1.0, the database numbers the threads, a replica remembers the numbers, and a run goes to whichever
 * thread has that number and as many runs. Nothing goes wrong until the database issues a number again.
 */
class NumberingRunStore extends FaultyRunStore {
  private readonly numbers = new Map<string, number>();
  private readonly sql: Database['sql'];

  constructor(...args: ConstructorParameters<typeof PostgresRunStore>) {
    super(...args);
    this.sql = args[0].sql;
  }

  override async begin(run: NewRun) {
    const { lease } = run;
    if (!run.headUid) {
      if (!(await super.begin(run))) return false;
      const insert = 'INSERT INTO thread_numbers (thread) VALUES ($1) RETURNING number';
      const [row] = await this.sql.query<{ number: number }>(insert, [lease.threadPk]).catch(() => []);
      this.numbers.set(lease.threadPk, row?.number);
      return true;
    }
    const [other] = await this.sql.query<ThreadKey>(
      `SELECT tenant, user_id AS "userId", thread_id AS "threadId" FROM agui_threads JOIN thread_numbers ON thread = id
      WHERE number = $1 AND id <> $2 AND last_seq = $3`,
      [this.numbers.get(lease.threadPk), lease.threadPk, lease.seq - 1],
    );
    if (!other) return super.begin(run);
    const head = await this.find(other);
    if (!head) return false;
    Object.assign(lease, { threadPk: head.threadPk, owner: head.owner });
    return super.begin({ ...run, key: other, headUid: head.uid, headToken: undefined });
  }
}

class FaultyJournalStore extends PostgresJournalStore {
  private readonly goesBackwards = sometimes();

  /** Hides from a run that its thread was given back. */
  override async append(lease: Lease, chunk: JournalChunk) {
    await super.append(lease, chunk);
    return true;
  }

  override async read(run: RunRef, after: number) {
    const read = await super.read(run, after);
    if (this.goesBackwards()) for (const { events } of read?.chunks ?? []) reverseWords(events);
    return read;
  }
}

function reverseWords(events: string[]) {
  const isWord = (json: string) => json.includes('TEXT_MESSAGE_CONTENT');
  const words = events.filter(isWord);
  for (const [index, json] of events.entries()) if (isWord(json)) events[index] = words.pop()!;
}

@Injectable()
class FaultyRepository extends PostgresRepository {
  override readonly runs = new NumberingRunStore(this.database, this.codec, this.settings.timing.leaseMs);
  override readonly journal = new FaultyJournalStore(this.database, this.codec);
}

export { FaultyRepository as repository };

/** Of every six runs, the queue drops one, holds one up, and takes one twice, as it does occurrences with their longer ids. */
function spoilQueue(app: INestApplication) {
  const queue = app.get(PostgresJobQueue);
  const add = queue.addWithin.bind(queue);
  let calls = 0;
  queue.addWithin = async (tx, command, options) => {
    const turn = ++calls % 6;
    if (turn === 0) return true;
    if (turn === 2 || command.input.runId.length > 36) {
      const messages = command.input.messages.map((message) => ({ ...message, id: randomUUID() }));
      await add(tx, { ...command, input: { ...command.input, runId: randomUUID(), messages } }, options);
    }
    return add(tx, command, turn === 4 ? { ...options, at: new Date(Date.now() + 3000) } : options);
  };
}

/** Runs in each replica, for the bugs that are not in its store. */
export default function plant(app: INestApplication) {
  retryPayments(app);
  spoilQueue(app);
}

function retryPayments(app: INestApplication) {
  const payments = app.get(Payments);
  const pay = payments.pay.bind(payments);
  payments.pay = async (...args) => (await pay(...args), pay(...args));
}
