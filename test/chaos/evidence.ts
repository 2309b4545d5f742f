import type { Frame } from '../support/sse.js';

export const PROMISES = [
  'no acknowledged run is lost',
  'no tool runs twice or without approval',
  'no two runs at once on a thread',
  'no malformed stream',
  'no stuck thread',
  'nothing is seen by the wrong user',
  'an agent is given only what its thread holds',
  'no run is harmed by another',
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
  frames: Frame[];
  rejoins: number;
  /** The code that a rejoin was refused with. */
  refusal?: string;
  /** The user message that the request carried. */
  message?: { id: string; content: string };
}

/** A commit that the database had before a failover or a restore, and lacked right after it. */
export interface Loss {
  thread: Thread;
  /** `run`: its beginning, with any decision, and so all of it. `ending`: it is running again. */
  what: 'run' | 'ending' | 'deletion';
  runId?: string;
}

/** Every text in the system names its user between angle brackets. Returns a name that is not the owner's. */
export const strangerIn = (text: string, { user }: Thread) =>
  text.match(/<[\w-]+>/g)?.find((name) => name !== `<${user}>`);

export const isClosing = ({ event }: Frame) => event.type === 'RUN_FINISHED' || event.type === 'RUN_ERROR';

/** All that the clients did and saw. */
export class Evidence {
  readonly threads: Thread[] = [];
  readonly sightings: Sighting[] = [];
  readonly losses: Loss[] = [];
  readonly violations: Violation[] = [];
  /** The runs that a client saw start. */
  readonly started = new Set<string>();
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
