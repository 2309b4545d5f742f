import type { Message, ToolMessage } from '@ag-ui/core';
import { messagesOf, type StoredInterrupt, type StoredRun } from '../../sessions/stored.js';

/** A stored message: the `index`th of its run. */
export interface Located<T extends Message = Message> {
  run: StoredRun;
  index: number;
  message: T;
}

export interface KnownInterrupt {
  /** With the first answer that it got, on any branch. */
  stored: StoredInterrupt;
  /** The newest run that lists it. */
  listedBy: StoredRun;
  startedBy?: StoredRun;
}

/** What a thread's runs hold, by id. Of two holders of an id, the newer wins. */
export class RunIndex {
  /** How many runs it has. */
  size = 0;
  /** By the run that they continue: those that add no user message. */
  readonly continuations = new Map<number, StoredRun[]>();
  readonly messages = new Map<string, Located>();
  readonly calls = new Map<string, Located>();
  readonly results = new Map<string, Located<ToolMessage>>();
  readonly interrupts = new Map<string, KnownInterrupt>();
  readonly interruptOfCall = new Map<string, string>();

  add(run: StoredRun): void {
    this.size++;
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
}
