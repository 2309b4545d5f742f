import type { Message } from '@ag-ui/core';
import { decisionOf } from '../approvals/decision-view.js';
import { isApproval, notRunText } from '../approvals/decisions.js';
import { resultStatus } from '../protocol/call-status.js';
import { openCalls, toolCallsOf } from '../protocol/transcript.js';
import type { CallStatus, CallView, ProgressEntry, TurnView } from '../protocol/views.js';
import { nonEmpty, type StoredRun } from '../sessions/stored.js';
import type { StoredInterrupt } from '../sessions/stored-interrupt.js';
import type { Fork } from './forks.js';
import type { Segment } from './thread-tree.js';

interface Turn {
  messageId?: string;
  last: StoredRun;
  forks: Fork[];
  progress: ProgressEntry[];
}

/** How each turn of these segments ended, and which other versions it has. */
export function turnsOf(segments: Segment[], forks: Fork[]): TurnView[] {
  const turns: Turn[] = [];
  const turnOfRun = new Map<number, Turn | undefined>();
  let lastMessage: Message | undefined;
  for (const segment of segments) {
    const { run, messages, whole } = segment;
    const asked = messages.find(({ role }) => role === 'user');
    if (run.runId !== undefined) {
      if (asked || !turns.length) turns.push({ messageId: asked?.id, last: run, forks: [], progress: [] });
      else if (whole) turns.at(-1)!.last = run;
      turns.at(-1)!.progress.push(...progressOf(segment, run.input.messages.at(-1) ?? lastMessage));
    }
    lastMessage = messages.at(-1) ?? lastMessage;
    turnOfRun.set(run.seq, turns.at(-1));
  }
  for (const fork of forks) turnOfRun.get(fork.at)?.forks.push(fork);
  return turns.map(turnView);
}

/** `before` is what the run's output follows. Of a run that the branch has in part, only the subagents shown remain. */
function progressOf({ run, messages, whole }: Segment, before: Message | undefined): ProgressEntry[] {
  const entries = run.output?.progress ?? [];
  const isShown = ({ event }: ProgressEntry): boolean =>
    event.subagentRunId !== undefined && messages.some(({ subagentRunId }) => subagentRunId === event.subagentRunId);
  const start = before && (toolCallsOf(before).at(-1) ?? before).id;
  return (whole ? entries : entries.filter(isShown)).map((entry) => ({ ...entry, after: entry.after ?? start }));
}

function turnView({ messageId, last, forks, progress }: Turn): TurnView {
  const { status, error, cancelReason } = last;
  const runId = last.runId!;
  const versions = [...forks.map((fork) => ({ ...fork, current: false })), { instead: last.seq, runId, current: true }];
  const branches = versions.sort((a, b) => a.instead - b.instead).map(({ runId, current }) => ({ runId, current }));
  const result = last.output?.result;
  return {
    messageId,
    runId,
    status,
    error,
    cancelReason,
    result,
    branches: forks.length ? branches : undefined,
    progress: nonEmpty(progress),
  };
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
