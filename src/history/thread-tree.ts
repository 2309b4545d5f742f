import type { Message, ToolMessage } from '@ag-ui/core';
import { deepFreeze } from '../protocol/json.js';
import type { StoredInterrupt } from '../sessions/stored-interrupt.js';
import {
  latestOf,
  messagesOf,
  type Lease,
  type Position,
  type RunRef,
  type StoredRun,
  type ThreadOwner,
} from '../sessions/stored.js';
import { opensTurn, RunIndex, type Located } from './run-index.js';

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

/** A thread's finished runs, which never change, and its interrupts as the newest of those runs left them. */
export class ThreadTree {
  /** About how many characters it holds. */
  characters = 0;
  private readonly runs: StoredRun[] = [];
  private interruptsById?: Map<string, StoredInterrupt>;
  private built?: RunIndex;

  constructor(
    readonly threadPk: string,
    readonly owner: ThreadOwner,
  ) {}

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

  /** The newest run. Its branch is the one that reads show. */
  get head(): Lease | undefined {
    const run = this.runs.at(-1);
    return run && { ...this.refOf(run), token: run.token };
  }

  /** Oldest first. */
  get interrupts(): StoredInterrupt[] {
    return this.interruptsById ? [...this.interruptsById.values()] : [];
  }

  /** Takes the runs that follow the head, with the interrupts that they raised or changed. */
  add(runs: StoredRun[], interrupts: StoredInterrupt[]): void {
    if (runs[0]?.seq !== this.size + 1) return;
    for (const run of runs) {
      this.runs.push(run);
      this.characters += run.size;
    }
    for (const entry of interrupts) {
      if (!this.interrupt(entry.interrupt.id)) this.characters += JSON.stringify(entry).length;
      (this.interruptsById ??= new Map()).set(entry.interrupt.id, entry);
    }
  }

  run(seq: number): StoredRun {
    return this.runs[seq - 1];
  }

  refOf({ seq, uid }: StoredRun): RunRef {
    return { threadPk: this.threadPk, owner: this.owner, seq, uid };
  }

  newestRun(runId: string): StoredRun | undefined {
    return this.runs.findLast((run) => run.runId === runId);
  }

  has(id: string): boolean {
    return this.index.messages.has(id) || this.index.calls.has(id) || this.interrupt(id) !== undefined;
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

  isFrontendCall(toolCallId: string): boolean {
    return this.call(toolCallId)?.run.output?.pendingToolCallIds?.includes(toolCallId) ?? false;
  }

  /** Only the newest branch waits for the frontend, so that no call is answered on two branches. */
  awaits(toolCallId: string): boolean {
    return this.size > 0 && (latestOf(this.run(this.size)).pendingToolCallIds?.includes(toolCallId) ?? false);
  }

  interrupt(id: string): StoredInterrupt | undefined {
    return this.interruptsById?.get(id);
  }

  /** The newest interrupt that held this call. */
  interruptFor(toolCallId: string): StoredInterrupt | undefined {
    return this.interrupts.findLast(({ interrupt }) => interrupt.toolCallId === toolCallId);
  }

  /** The run and the runs that lead to it within its turn, newest first. */
  turnUpTo(run: StoredRun): StoredRun[] {
    const runs = [run];
    while (run.parent && !opensTurn(run)) runs.push((run = this.run(run.parent.seq)));
    return runs;
  }

  /** Every run of this run's turn, on any branch. */
  wholeTurn(run: StoredRun): StoredRun[] {
    const runs = this.turnUpTo(run).slice(-1);
    for (const { seq } of runs) runs.push(...(this.index.continuations.get(seq) ?? []));
    return runs;
  }

  /** The end of the run's newest continuation, of those that keep its message at `index`. */
  endOfTurn(run: StoredRun, index = Infinity): Position {
    let next = this.index.continuations
      .get(run.seq)
      ?.findLast(({ parent }) => parent?.cut === undefined || parent.cut > index);
    for (; next; next = this.index.continuations.get(next.seq)?.at(-1)) run = next;
    return { seq: run.seq };
  }

  /** Oldest first, and frozen, since agents are handed its messages. */
  branch(end: Position | undefined): Segment[] {
    const segments: Segment[] = [];
    for (let at = end; at; at = this.run(at.seq).parent) segments.push(segmentOf(deepFreeze(this.run(at.seq)), at.cut));
    return segments.reverse();
  }

  /** The digest of the state at a position. Inside a run, that is the state which the run began with. */
  stateAt(position: Position | undefined): string | undefined {
    if (!position) return undefined;
    const run = this.run(position.seq);
    return (position.cut === undefined ? latestOf(run) : run.input).stateDigest;
  }
}
