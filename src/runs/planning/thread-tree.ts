import type { Message, ToolMessage } from '@ag-ui/core';
import { deepFreeze } from '../../protocol/json.js';
import { latestOf, messagesOf, type Position, type StoredRun } from '../../sessions/stored.js';
import { RunIndex, type KnownInterrupt, type Located } from './run-index.js';

const EMPTY_INDEX = new RunIndex();

/** The part of a run that lies on a branch. */
export interface Segment {
  run: StoredRun;
  messages: Message[];
  whole: boolean;
}

export function segmentOf(run: StoredRun, cut: number | undefined): Segment {
  return {
    run,
    messages: cut === undefined ? messagesOf(run) : messagesOf(run).slice(0, cut),
    whole: cut === undefined,
  };
}

/** A thread's finished runs, which never change, as planning needs them. */
export class ThreadTree {
  /** Undefined until the thread is stored. */
  thread?: string;
  weight = 0;
  private readonly runs: StoredRun[] = [];
  private built?: RunIndex;

  /** Built on demand, since most threads that a replica remembers never get another turn from it. */
  private get index(): RunIndex {
    if (!this.size) return EMPTY_INDEX;
    const index = (this.built ??= new RunIndex());
    while (index.size < this.size) index.add(this.runs[index.size]);
    return index;
  }

  get size(): number {
    return this.runs.length;
  }

  get head(): Position | undefined {
    return this.size ? { seq: this.size } : undefined;
  }

  add(run: StoredRun): void {
    if (run.seq !== this.size + 1) return;
    this.runs.push(run);
    this.weight += run.weight;
  }

  run(seq: number): StoredRun {
    return this.runs[seq - 1];
  }

  newestRun(runId: string): StoredRun | undefined {
    return this.runs.findLast((run) => run.runId === runId);
  }

  has(id: string): boolean {
    return this.index.messages.has(id) || this.index.calls.has(id) || this.index.interrupts.has(id);
  }

  message(id: string): Located | undefined {
    return this.index.messages.get(id);
  }

  /** The message that made the call. */
  call(toolCallId: string): Located | undefined {
    return this.index.calls.get(toolCallId);
  }

  result(toolCallId: string): Located<ToolMessage> | undefined {
    return this.index.results.get(toolCallId);
  }

  interrupt(id: string): KnownInterrupt | undefined {
    return this.index.interrupts.get(id);
  }

  /** The newest interrupt that held this call. */
  interruptFor(toolCallId: string): KnownInterrupt | undefined {
    return this.index.interrupts.get(this.index.interruptOfCall.get(toolCallId) ?? '');
  }

  /** The run and its newest continuations, of those that keep its message at `index`. */
  restOfTurn(run: StoredRun, index = Infinity): StoredRun[] {
    const turn = [run];
    let next = this.index.continuations
      .get(run.seq)
      ?.findLast(({ parent }) => parent?.cut === undefined || parent.cut > index);
    for (; next; next = this.index.continuations.get(next.seq)?.at(-1)) turn.push(next);
    return turn;
  }

  endOfTurn(run: StoredRun, index?: number): Position {
    return { seq: this.restOfTurn(run, index).at(-1)!.seq };
  }

  /** Oldest first, and frozen, since agents are handed its messages. */
  branch(end: Position | undefined): Segment[] {
    const segments: Segment[] = [];
    for (let at = end; at; at = this.run(at.seq).parent) segments.push(segmentOf(deepFreeze(this.run(at.seq)), at.cut));
    return segments.reverse();
  }

  /** The key of the state at a position. Inside a run, that is the state which the run began with. */
  stateAt(position: Position | undefined): string | undefined {
    if (!position) return undefined;
    const run = this.run(position.seq);
    return (position.cut === undefined ? latestOf(run) : run.opening).state;
  }
}
