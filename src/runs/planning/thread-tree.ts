import type { Message, ToolMessage } from '@ag-ui/core';
import { deepFreeze } from '../../protocol/json.js';
import { latestOf, messagesOf, type Position, type StoredInterrupt, type StoredRun } from '../../sessions/stored.js';

/** A stored message: the `index`th of its run. */
export interface Located<T extends Message = Message> {
  run: StoredRun;
  index: number;
  message: T;
}

/** The part of a run that lies on a branch. */
export interface Segment {
  run: StoredRun;
  messages: Message[];
  whole: boolean;
}

export interface KnownInterrupt {
  /** With the first answer that it got, on any branch. */
  stored: StoredInterrupt;
  /** The newest run that lists it. */
  listedBy: StoredRun;
  startedBy?: StoredRun;
}

export function segmentOf(run: StoredRun, cut: number | undefined): Segment {
  return {
    run,
    messages: cut === undefined ? messagesOf(run) : messagesOf(run).slice(0, cut),
    whole: cut === undefined,
  };
}

/** A thread's finished runs, which never change, indexed for planning. Of two holders of an id, the newer wins. */
export class ThreadTree {
  /** Undefined until the thread is stored. */
  thread?: string;
  weight = 0;
  private readonly runs: StoredRun[] = [];
  private readonly continuations = new Map<number, StoredRun[]>();
  private readonly messages = new Map<string, Located>();
  private readonly calls = new Map<string, Located>();
  private readonly results = new Map<string, Located<ToolMessage>>();
  private readonly interrupts = new Map<string, KnownInterrupt>();
  private readonly interruptOfCall = new Map<string, string>();

  get size(): number {
    return this.runs.length;
  }

  get head(): Position | undefined {
    return this.size ? { seq: this.size } : undefined;
  }

  add(run: StoredRun): void {
    if (run.seq !== this.size + 1) return;
    this.runs.push(deepFreeze(run));
    this.weight += run.weight;
    if (run.parent && !run.opening.input.some(({ role }) => role === 'user')) {
      this.continuations.set(run.parent.seq, [...(this.continuations.get(run.parent.seq) ?? []), run]);
    }
    for (const [index, message] of messagesOf(run).entries()) {
      const located = { run, index, message };
      this.messages.set(message.id, located);
      if (message.role === 'tool') this.results.set(message.toolCallId, { run, index, message });
      if (message.role === 'assistant') for (const call of message.toolCalls ?? []) this.calls.set(call.id, located);
    }
    for (const stored of [...(run.opening.interrupts ?? []), ...(run.ending?.interrupts ?? [])]) {
      const { id, toolCallId } = stored.interrupt;
      const startedBy = stored.started ? run : this.interrupts.get(id)?.startedBy;
      this.interrupts.set(id, { stored, listedBy: run, startedBy });
      if (toolCallId !== undefined) this.interruptOfCall.set(toolCallId, id);
    }
  }

  run(seq: number): StoredRun {
    return this.runs[seq - 1];
  }

  newestRun(runId: string): StoredRun | undefined {
    return this.runs.findLast((run) => run.runId === runId);
  }

  has(id: string): boolean {
    return this.messages.has(id) || this.calls.has(id) || this.interrupts.has(id);
  }

  message(id: string): Located | undefined {
    return this.messages.get(id);
  }

  /** The message that made the call. */
  call(toolCallId: string): Located | undefined {
    return this.calls.get(toolCallId);
  }

  result(toolCallId: string): Located<ToolMessage> | undefined {
    return this.results.get(toolCallId);
  }

  interrupt(id: string): KnownInterrupt | undefined {
    return this.interrupts.get(id);
  }

  /** The newest interrupt that held this call. */
  interruptFor(toolCallId: string): KnownInterrupt | undefined {
    return this.interrupts.get(this.interruptOfCall.get(toolCallId) ?? '');
  }

  /** The run and its newest continuations, of those that keep its message at `index`. */
  restOfTurn(run: StoredRun, index = Infinity): StoredRun[] {
    const turn = [run];
    let next = this.continuations
      .get(run.seq)
      ?.findLast(({ parent }) => parent?.cut === undefined || parent.cut > index);
    for (; next; next = this.continuations.get(next.seq)?.at(-1)) turn.push(next);
    return turn;
  }

  endOfTurn(run: StoredRun, index?: number): Position {
    return { seq: this.restOfTurn(run, index).at(-1)!.seq };
  }

  /** Oldest first. */
  branch(end: Position | undefined): Segment[] {
    const segments: Segment[] = [];
    for (let at = end; at; at = this.run(at.seq).parent) segments.push(segmentOf(this.run(at.seq), at.cut));
    return segments.reverse();
  }

  /** The key of the state at a position. Inside a run, that is the state which the run began with. */
  stateAt(position: Position | undefined): string | undefined {
    if (!position) return undefined;
    const run = this.run(position.seq);
    return (position.cut === undefined ? latestOf(run) : run.opening).state;
  }
}
