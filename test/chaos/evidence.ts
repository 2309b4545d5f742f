import type { Entry } from '../postgres/fixture/ledger.js';
import type { Frame } from '../support/sse.js';
import type { Stored } from './stored.js';

export const PROMISES = [
  'no acknowledged run is lost',
  'no tool runs twice or without approval',
  'no two runs at once on a thread',
  'no malformed stream',
  'no stuck thread',
  'nothing is seen by the wrong user',
  'an agent is given only what its thread holds',
  'no run is harmed by another',
  'no accepted job is lost or run twice',
  "a thread's jobs keep their order",
  'each occurrence of a schedule runs once',
  "no step's tool runs twice",
  'a durable run completes as if nothing had happened',
  'a follower of a durable run ends in the stored screen',
  'every ending is heard',
  'no crash and no unexpected error',
] as const;

export interface Violation {
  promise: (typeof PROMISES)[number];
  detail: string;
}

export interface Thread {
  user: string;
  threadId: string;
  /** When the first request to delete it was sent. */
  deletedAt?: Date;
  /** The run whose output was made too large for the database. */
  oversizedRunId?: string;
  /** A client has given up on it. */
  isStuck?: boolean;
}

/** One stream as a client put it together, over however many connections. */
export interface Sighting {
  thread: Thread;
  /** Absent for the thread's own stream. */
  runId?: string;
  agent?: string;
  /** The client did not post the run, but asked for its events. */
  isFollower?: boolean;
  frames: Frame[];
  rejoins: number;
  /** The code that a rejoin was refused with. */
  refusal?: string;
  /** The user message that the request carried. */
  message?: { id: string; content: string };
}

/** A run that was accepted for later. Its due time lies between `dueFrom` and `dueBy`. */
export interface Job {
  thread: Thread;
  runId: string;
  agent: string;
  text: string;
  dueFrom: number;
  dueBy: number;
  isOccurrence?: boolean;
}

/** A commit that the database had before a failover or a restore, and lacked right after it. */
export interface Loss {
  thread: Thread;
  /**
   * `job`: all trace of the run. `run`: its beginning, with any decision, and so all that it did. `progress`: events or
   * a checkpoint of a durable run. `ending`: it is running or waiting again.
   */
  what: 'job' | 'run' | 'progress' | 'ending' | 'deletion';
  runId?: string;
}

/** All that is known of one thread. */
export interface Facts extends Stored {
  thread: Thread;
  /** What its agents and tools really did. */
  entries: Entry[];
  /** How many commits of this kind the database was seen to lose. Nothing else excuses a missing one. */
  lost(what: Loss['what'], runId?: string): number;
  report(promise: Violation['promise'], detail: string): void;
}

/** By the outcome of a stream, the status of its run. */
export const STATUS: Record<string, string> = {
  success: 'completed',
  interrupt: 'interrupted',
  cancelled: 'cancelled',
};

/** Every text in the system names its user between angle brackets. Returns a name that is not the owner's. */
export const strangerIn = (text: string, { user }: Thread) =>
  text.match(/<[\w-]+>/g)?.find((name) => name !== `<${user}>`);

export const isClosing = ({ event }: Frame) => event.type === 'RUN_FINISHED' || event.type === 'RUN_ERROR';

/** All that the clients did and saw. */
export class Evidence {
  readonly threads: Thread[] = [];
  readonly sightings: Sighting[] = [];
  readonly jobs: Job[] = [];
  readonly losses: Loss[] = [];
  readonly violations: Violation[] = [];
  /** The runs that a client saw start. */
  readonly started = new Set<string>();
  /** The background and durable runs that a client asked to stop. */
  readonly stopped = new Set<string>();
  /** The interrupts that their owner approved. */
  readonly approved = new Set<string>();
  readonly counts: Record<string, number> = {};

  /** `patienceMs` is how long a client tries before it calls its thread stuck. */
  constructor(readonly patienceMs: number) {}

  count(what: string, by = 1) {
    this.counts[what] = (this.counts[what] ?? 0) + by;
  }

  report(promise: Violation['promise'], { user, threadId }: Thread, detail: string) {
    this.violations.push({ promise, detail: `${user}/${threadId}: ${detail}` });
  }
}
