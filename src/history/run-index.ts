import type { Message, ToolMessage } from '@ag-ui/core';
import { toolCallsOf } from '../protocol/transcript.js';
import { messagesOf, type StoredRun } from '../sessions/stored.js';

/** A stored message: the `index`th of its run. */
export interface Located<T extends Message = Message> {
  run: StoredRun;
  index: number;
  message: T;
}

export function opensTurn({ input }: StoredRun): boolean {
  return input.messages.some(({ role }) => role === 'user');
}

/** What a thread's runs hold, by id. Of two holders of an id, the newer wins. */
export class RunIndex {
  /** By `seq`. */
  readonly runs = new Map<number, StoredRun>();
  /** The runs that add no user message, by the run that they continue. */
  readonly continuations = new Map<number, StoredRun[]>();
  readonly messages = new Map<string, Located>();
  readonly calls = new Map<string, Located>();
  readonly results = new Map<string, Located<ToolMessage>>();

  add(run: StoredRun): void {
    this.runs.set(run.seq, run);
    if (run.parent && !opensTurn(run)) {
      this.continuations.set(run.parent.seq, [...(this.continuations.get(run.parent.seq) ?? []), run]);
    }
    for (const [index, message] of messagesOf(run).entries()) {
      const located = { run, index, message };
      this.messages.set(message.id, located);
      if (message.role === 'tool') this.results.set(message.toolCallId, { run, index, message });
      for (const call of toolCallsOf(message)) this.calls.set(call.id, located);
    }
  }
}
