import type { Message } from '@ag-ui/core';
import { decisionOf } from '../approvals/decision-view.js';
import { isApproval, notRunText } from '../approvals/decisions.js';
import { resultStatus } from '../protocol/call-status.js';
import { openCalls, toolCallsOf } from '../protocol/transcript.js';
import type { CallStatus, CallView, TurnView } from '../protocol/views.js';
import type { StoredInterrupt } from '../sessions/stored-interrupt.js';
import type { StoredRun } from '../sessions/stored.js';
import type { Fork } from './forks.js';
import type { Segment } from './thread-tree.js';

interface Turn {
  messageId?: string;
  last: StoredRun;
  forks: Fork[];
}

/** How each turn of these segments ended, and which other versions it has. */
export function turnsOf(segments: Segment[], forks: Fork[]): TurnView[] {
  const turns: Turn[] = [];
  const turnOfRun = new Map<number, Turn | undefined>();
  for (const { run, messages, whole } of segments) {
    const asked = messages.find(({ role }) => role === 'user');
    if (run.runId !== undefined) {
      if (asked || !turns.length) turns.push({ messageId: asked?.id, last: run, forks: [] });
      else if (whole) turns.at(-1)!.last = run;
    }
    turnOfRun.set(run.seq, turns.at(-1));
  }
  for (const fork of forks) turnOfRun.get(fork.at)?.forks.push(fork);
  return turns.map(turnView);
}

function turnView({ messageId, last, forks }: Turn): TurnView {
  const { status, error, cancelReason } = last;
  const runId = last.runId!;
  const versions = [...forks.map((fork) => ({ ...fork, current: false })), { instead: last.seq, runId, current: true }];
  const branches = versions.sort((a, b) => a.instead - b.instead).map(({ runId, current }) => ({ runId, current }));
  const result = last.output?.result;
  return { messageId, runId, status, error, cancelReason, result, branches: forks.length ? branches : undefined };
}

/**
 * What came of each call that has its result among the messages. With the branch's `tip`, which only its newest page
 * has, the calls that have none are listed too.
 */
export function callsOf(
  messages: Message[],
  interrupts: StoredInterrupt[],
  edits: Map<string, string>,
  tip: StoredRun | undefined,
): CallView[] {
  const held = new Map(interrupts.map((entry) => [entry.interrupt.toolCallId, entry]));
  const approvals = new Map(interrupts.filter(isApproval).map((entry) => [entry.interrupt.toolCallId, entry]));
  const calls = messages.flatMap(toolCallsOf);
  const requested = new Map(calls.map((call) => [call.id, call.function.arguments]));
  const view = (toolCallId: string, status: CallStatus): CallView => {
    const approval = approvals.get(toolCallId);
    const requestedArguments = edits.has(toolCallId) ? requested.get(toolCallId) : undefined;
    return { toolCallId, status, decision: approval && decisionOf(approval), requestedArguments };
  };
  return [
    ...messages.flatMap((message) => (message.role === 'tool' ? view(message.toolCallId, resultStatus(message)) : [])),
    ...(tip ? [...openCalls(messages).keys()].map((id) => view(id, statusWithoutResult(held.get(id), tip))) : []),
  ];
}

function statusWithoutResult(entry: StoredInterrupt | undefined, tip: StoredRun): CallStatus {
  if (entry && notRunText(entry) !== undefined) return 'not_run';
  const resumedBy = entry?.resumedBy ?? Infinity;
  const hasEnded = resumedBy < tip.seq || (resumedBy === tip.seq && tip.status !== 'running');
  return hasEnded && tip.status !== 'interrupted' ? 'unknown' : 'pending';
}
