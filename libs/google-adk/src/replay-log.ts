import type { Event } from '@google/adk';
import type { ToolResponse } from './results.js';

/** A model's reply, as one event. */
export interface RecordedReply {
  event: Event;
}

/** A call of a tool. It has no `response` while the tool is at work. */
export interface RecordedCall {
  response?: ToolResponse;
  actions?: Event['actions'];
}

/** A step of a workflow agent, or a node of a `Workflow`, that has finished. */
export interface RecordedStep {
  events: Event[];
  output?: unknown;
  route?: unknown;
  /** How often each place inside it had been reached by its end. */
  visits: [place: string, count: number][];
}

interface Entries {
  reply: RecordedReply;
  call: RecordedCall;
  step: RecordedStep;
}

export type RecordedWork = [key: string, entry: Entries[keyof Entries]][];

/** One visit to a place in a run, such as an agent's third model call. */
export interface Visit<T> {
  /** What an earlier attempt did there. */
  earlier?: T;
  record(entry: T): void;
}

/**
 * What a durable run's agents have done. ADK cannot be started in the middle of an invocation, so the next attempt starts
 * it from the top, and is answered from here until it is where the last one was.
 */
export class ReplayLog {
  private readonly entries: Map<string, Entries[keyof Entries]>;
  private readonly visits = new Map<string, number>();

  constructor(work: RecordedWork = []) {
    this.entries = new Map(work);
  }

  get work(): RecordedWork {
    return [...this.entries];
  }

  /** Parallel branches interleave in any order, so each counts its own visits. */
  visit<K extends keyof Entries>(kind: K, name: string, branch = ''): Visit<Entries[K]> {
    const place = JSON.stringify([kind, name, branch]);
    const count = (this.visits.get(place) ?? 0) + 1;
    this.visits.set(place, count);
    const key = `${place}${count}`;
    return {
      earlier: this.entries.get(key) as Entries[K] | undefined,
      record: (entry) => this.entries.set(key, entry),
    };
  }

  visitsWithin(isInside: (name: string, branch: string) => boolean): RecordedStep['visits'] {
    return [...this.visits].filter(([place]) => {
      const [, name, branch] = JSON.parse(place) as string[];
      return isInside(name, branch);
    });
  }

  /** A step that is skipped counts as visited, for the sake of a loop's next round. */
  skip({ visits }: RecordedStep): void {
    for (const [place, count] of visits) this.visits.set(place, count);
  }
}

/** Whether a branch or a node's path is `outer`, or lies below it. */
export const isWithin = (inner: string | undefined = '', outer = ''): boolean =>
  !outer || inner === outer || inner.startsWith(`${outer}.`);
