import type { Message, ToolMessage } from '@ag-ui/core';
import { withContent } from '../blobs/stored-messages.js';
import { deepFreeze } from '../protocol/json.js';
import { idHash } from '../sessions/id-hashes.js';
import {
  latestOf,
  messagesOf,
  type HistoryWindow,
  type Lease,
  type Position,
  type RunOutput,
  type RunRef,
  type StoredRun,
  type ThreadOwner,
} from '../sessions/stored.js';
import type { StoredInterrupt } from '../sessions/stored-interrupt.js';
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

/** The segments with the user messages that a later run has revised as that run left them. */
export function withRevisedInput(segments: Segment[], latest?: RunOutput['revisedInput']): Segment[] {
  const revisions = [...segments.map(({ run }) => run.output?.revisedInput), latest];
  const revised = new Map(revisions.flatMap((each) => (each ? Object.entries(each) : [])));
  if (!revised.size) return segments;
  const revise = (each: Message): Message => (revised.has(each.id) ? withContent(each, revised.get(each.id)) : each);
  return segments.map((segment) => ({ ...segment, messages: segment.messages.map(revise) }));
}

/** The answer depends on runs that the tree was loaded without. Load more of the thread, and ask again. */
export class RunsNotLoaded extends Error {}

/**
 * A thread's finished runs, which never change, and its interrupts as the newest of those runs left them. It may lack
 * older turns and other branches; a question that they could answer throws `RunsNotLoaded`.
 */
export class ThreadTree {
  /** About how many characters it holds. */
  characters = 0;
  /** Oldest first. */
  private readonly runs: StoredRun[] = [];
  private interruptsById?: Map<string, StoredInterrupt>;
  /** The id of the newest interrupt that held each call. */
  private interruptIdsByCall?: Map<string | undefined, string>;
  private built?: RunIndex;

  /** `omittedIds` has the id hashes of the runs that were left out. */
  constructor(
    readonly threadPk: string,
    readonly owner: ThreadOwner,
    private readonly omittedIds: string = '',
  ) {
    this.characters = omittedIds.length;
  }

  /** Built on demand, since most threads that a replica remembers never get another turn from it. */
  private get index(): RunIndex {
    if (!this.size) return EMPTY_INDEX;
    const index = (this.built ??= new RunIndex());
    while (index.runs.size < this.runs.length) index.add(this.runs[index.runs.size]);
    return index;
  }

  /** How many runs the thread has, loaded or not. */
  get size(): number {
    return this.runs.at(-1)?.seq ?? 0;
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

  /** From this run on, the tree has every run. */
  get completeFrom(): number {
    return this.runs.findLast(({ seq }, at, runs) => runs[at - 1]?.seq !== seq - 1)?.seq ?? 1;
  }

  /** Takes runs that are newer than the head, with the interrupts that they raised or changed. */
  add(runs: StoredRun[], interrupts: StoredInterrupt[]): void {
    if (!runs.length || runs[0].seq <= this.size) return;
    for (const run of runs) {
      this.runs.push(run);
      this.characters += run.size;
    }
    for (const entry of interrupts) {
      const { id, toolCallId } = entry.interrupt;
      if (!this.interruptsById?.has(id)) {
        this.characters += JSON.stringify(entry).length;
        (this.interruptIdsByCall ??= new Map()).set(toolCallId, id);
      }
      (this.interruptsById ??= new Map()).set(id, entry);
    }
  }

  run(seq: number): StoredRun {
    const run = this.index.runs.get(seq);
    if (!run) throw new RunsNotLoaded();
    return run;
  }

  refOf({ seq, uid }: StoredRun): RunRef {
    return { threadPk: this.threadPk, owner: this.owner, seq, uid };
  }

  newestRun(runId: string): StoredRun | undefined {
    return this.runs.findLast((run) => run.runId === runId) ?? this.absent(runId);
  }

  /** Whether the thread may hold this id. It never needs more runs. */
  has(id: string): boolean {
    const { messages, calls } = this.index;
    return messages.has(id) || calls.has(id) || this.interruptsById?.has(id) || this.mayOmit(id);
  }

  message(id: string): Located | undefined {
    return this.index.messages.get(id) ?? this.absent(id);
  }

  /** Every stored version of a user message, newest first. An edit keeps the id. */
  *versionsOf(id: string): Iterable<Located> {
    for (let at = this.runs.length - 1; at >= 0; at--) {
      const run = this.runs[at];
      const index = run.input.messages.findIndex((message) => message.id === id);
      if (index !== -1) yield { run, index, message: run.input.messages[index] };
    }
    this.absent(id);
  }

  isOnNewestBranch({ run, index }: Located): boolean {
    let at: Position | undefined = { seq: this.size };
    while (at && at.seq > run.seq) at = this.run(at.seq).parent;
    return at?.seq === run.seq && index < (at.cut ?? Infinity);
  }

  /** The message that made the call. */
  call(toolCallId: string): Located | undefined {
    return this.index.calls.get(toolCallId) ?? this.absent(toolCallId);
  }

  result(toolCallId: string): Located<ToolMessage> | undefined {
    return this.index.results.get(toolCallId) ?? this.absent(toolCallId);
  }

  isFrontendCall(toolCallId: string): boolean {
    return this.call(toolCallId)?.run.output?.pendingToolCallIds?.includes(toolCallId) ?? false;
  }

  /** Only the newest branch waits for the frontend, so that no call is answered on two branches. */
  awaits(toolCallId: string): boolean {
    return this.size > 0 && (latestOf(this.run(this.size)).pendingToolCallIds?.includes(toolCallId) ?? false);
  }

  interrupt(id: string): StoredInterrupt | undefined {
    return this.interruptsById?.get(id) ?? this.absent(id);
  }

  /** The newest interrupt that held this call. */
  interruptFor(toolCallId: string): StoredInterrupt | undefined {
    const id = this.interruptIdsByCall?.get(toolCallId);
    return id === undefined ? undefined : this.interruptsById!.get(id);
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
    this.requireAllFrom(runs[0].seq);
    for (const { seq } of runs) runs.push(...(this.index.continuations.get(seq) ?? []));
    return runs;
  }

  /** The end of the run's newest continuation, of those that keep its message at `index`. */
  endOfTurn(run: StoredRun, index = Infinity): Position {
    let last = run;
    let next = this.index.continuations
      .get(run.seq)
      ?.findLast(({ parent }) => parent?.cut === undefined || parent.cut > index);
    for (; next; next = this.index.continuations.get(next.seq)?.at(-1)) last = next;
    if (last.seq < this.size) this.requireAllFrom(run.seq);
    return { seq: last.seq };
  }

  /**
   * The runs that lead to `end`, from the newest cut with this key on. They are oldest first, and frozen, since agents
   * are handed their messages.
   */
  branch(end: Position | undefined, windowKey: string): { segments: Segment[]; window?: HistoryWindow } {
    const segments: Segment[] = [];
    let window: HistoryWindow | undefined;
    for (let at = end; at && at.seq >= (window?.from ?? 0); at = this.run(at.seq).parent) {
      const run = deepFreeze(this.run(at.seq));
      if (run.output?.window?.key === windowKey) window ??= run.output.window;
      segments.push(segmentOf(run, at.cut));
    }
    return { segments: segments.reverse(), window };
  }

  /** The digest of the state at a position. Inside a run, that is the state which the run began with. */
  stateAt(position: Position | undefined): string | undefined {
    if (!position) return undefined;
    const run = this.run(position.seq);
    return (position.cut === undefined ? latestOf(run) : run.input).stateDigest;
  }

  /** Whether the thread's state was cleared on request after this position, and has stayed empty. */
  isStateClearedSince(position: Position): boolean {
    for (let seq = this.size; seq > position.seq; seq--) {
      const run = this.run(seq);
      if (latestOf(run).stateDigest !== undefined) return false;
      if (run.runId === undefined) return true;
    }
    return false;
  }

  private mayOmit(id: string): boolean {
    return this.omittedIds !== '' && this.omittedIds.includes(idHash(id));
  }

  private absent(id: string): undefined {
    if (this.mayOmit(id)) throw new RunsNotLoaded();
  }

  private requireAllFrom(seq: number): void {
    if (seq < this.completeFrom) throw new RunsNotLoaded();
  }
}
