import type { AGUIEvent, Message } from '@ag-ui/core';
import { isPending } from '../../approvals/decisions.js';
import type { Decided } from '../../approvals/records.js';
import type { Segment, ThreadTree } from '../../history/thread-tree.js';
import type { InheritedCall } from '../../protocol/call-rules.js';
import { resultStatus } from '../../protocol/call-status.js';
import { refusal } from '../../protocol/errors.js';
import { callEvents, isConversation, messageEvents, openCalls } from '../../protocol/transcript.js';
import {
  latestOf,
  ranToEnd,
  type HistoryWindow,
  type Lease,
  type Position,
  type RunRef,
  type StoredRun,
  type StoredState,
} from '../../sessions/stored.js';
import { repeats, type RunCommand } from '../command/run-command.js';
import { readTranscript, type ClientTranscript } from './client-transcript.js';
import { runsWithMissedResults } from './missed-results.js';
import { NewMessages, type InputRules } from './new-messages.js';
import { planFrontendCalls, planOtherCalls } from './open-calls.js';
import { planInterrupts, type InterruptPlan } from './open-interrupts.js';
import { place, type Placement } from './position.js';
import { callsAndResults, lacking } from './resent-events.js';

export interface RunPlan {
  kind: 'run';
  /** The thread's newest run when the plan was made. The plan holds only while that stays so. */
  head: Lease | undefined;
  parent: Position | undefined;
  /** The runs that lead to `parent`, from the last cut of the model's history on. */
  branch: Segment[];
  window: HistoryWindow | undefined;
  /** What the request adds: the results of frontend calls, then user messages. */
  newMessages: Message[];
  /** The stored versions of those that are edits. */
  edited: Message[];
  /** Results that the server gives to calls which can get no other. */
  syntheticResults: Message[];
  interrupts: InterruptPlan;
  /** Frontend calls that still wait. */
  pendingToolCallIds: string[];
  /** Something on the branch still waits for a person or the frontend, so the agent is not called. */
  waits: boolean;
  inheritedCalls: InheritedCall[];
  /** Stored calls and results that the client lacks. */
  resentEvents: AGUIEvent[];
  /** The client has missed an answer or its result, which only a snapshot can put in its place. */
  needsSnapshot: boolean;
  /** The digest of the stored state that applies at `parent`. */
  stateDigest: string | undefined;
  /** The client's state, unless the stored one applies. */
  state: StoredState | undefined;
}

/** A request that was carried out before stores nothing. It gets that run's events, or the thread as snapshots. */
export interface Repeat {
  kind: 'events' | 'snapshots';
  run: RunRef;
}

/**
 * Turns a command into the run that it asks for, or refuses it. Reads the tree, and changes nothing.
 * `enqueued` says that the command waited in the queue for the thread's newest run.
 */
export function planRun(
  tree: ThreadTree,
  command: RunCommand,
  rules: InputRules,
  enqueued: boolean,
  decided?: Decided,
): RunPlan | Repeat {
  const { input, agent, fullTranscript } = command;
  const earlier = tree.newestRun(input.runId);
  if (earlier && repeats(command, earlier.runId, earlier.input.requestDigest) && !mayRunAgain(earlier, command))
    return { kind: 'events', run: tree.refOf(earlier) };

  const transcript = readTranscript(input.messages, tree);
  const answering = (input.resume ?? []).flatMap(({ interruptId }) => tree.interrupt(interruptId) ?? []);
  if (input.resume?.length && !answering.length && !transcript.fresh.length)
    throw refusal('unknown_interrupt', 'resume[0].interruptId: this thread has no such interrupt.');
  const hasConversation = input.messages.some(isConversation);
  const placement = place(tree, { transcript, answering, fullTranscript, enqueued, hasConversation });
  const { parent, keptFrom } = placement;
  const { segments: branch, window } = tree.branch(parent, rules.windowKey);

  const added = new NewMessages(tree, input.messages, rules);
  const users = added.users(placement.users);
  const movesOn = users.length > 0;
  const open = openCalls(branch.flatMap(({ messages }) => messages));
  const frontend = planFrontendCalls(tree, open, transcript.results, movesOn);
  const { pendingToolCallIds } = frontend;
  const waitsForFrontend = pendingToolCallIds.length > 0;
  const interrupts = planInterrupts(tree, command, { branch, openCalls: open, waitsForFrontend, movesOn, decided });
  if (placement.repeatOf && !needsRun(tree, branch, interrupts)) return { kind: 'snapshots', run: tree.head! };
  const waits = waitsForFrontend || interrupts.held.some(isPending);
  const calls = planOtherCalls(tree, open, transcript.results, { agent, movesOn, waits, frontend, interrupts });

  const waitingCalls = waits ? calls.inheritedCalls.flatMap(({ id }) => callEvents(open.get(id)!)) : [];
  const kept = keptFrom === undefined ? [] : branch.filter(({ run }) => run.seq >= keptFrom);
  const keptCalls = kept.flatMap(({ messages }) => messages.flatMap(callsAndResults));
  const missed = runsWithMissedResults(tree, branch, input.messages);
  return {
    kind: 'run',
    head: tree.head,
    parent,
    branch,
    window,
    interrupts,
    pendingToolCallIds,
    waits,
    newMessages: [...frontend.clientResults.map((result) => added.result(result)), ...users],
    edited: users.flatMap(({ id }) => tree.message(id)?.message ?? []),
    syntheticResults: calls.syntheticResults,
    inheritedCalls: calls.inheritedCalls,
    resentEvents: [
      ...lacking(input.messages, [...waitingCalls, ...keptCalls]),
      ...calls.syntheticResults.flatMap(messageEvents),
    ],
    needsSnapshot: placement.catchesUp ?? missed.some((run) => keptFrom === undefined || run.seq < keptFrom),
    stateDigest: storedState(tree, placement),
    state:
      command.state && !isStale(command.state, branch, placement, transcript, missed, enqueued)
        ? command.state
        : undefined,
  };
}

/** No request can send an empty state, so one that was cleared must not come back with an edit or a regeneration. */
function storedState(tree: ThreadTree, { parent, keptFrom }: Placement): string | undefined {
  // What a kept call did to the state is kept with it.
  const digest = tree.stateAt(keptFrom === undefined ? parent : { seq: parent!.seq });
  return digest !== undefined && tree.isStateClearedSince(parent!) ? undefined : digest;
}

/**
 * A request whose run failed or was stopped runs again, unless that would repeat calls which may have taken effect. An
 * answer repeats none, since its run goes on behind them.
 */
function mayRunAgain({ status, output }: StoredRun, { input }: RunCommand): boolean {
  if (ranToEnd(status)) return false;
  if (input.resume?.length || input.messages.findLast(isConversation)?.role === 'tool') return true;
  return !output?.messages.some((message) => message.role === 'tool' && resultStatus(message) !== 'not_run');
}

/** A repeated answer runs the agent only to finish the thread's newest turn, if that failed or was stopped. */
function needsRun(tree: ThreadTree, branch: Segment[], interrupts: InterruptPlan): boolean {
  if (branch.at(-1)!.run.seq !== tree.size) return false;
  return interrupts.resumed.length > 0 || !ranToEnd(branch.findLast(({ run }) => run.runId !== undefined)?.run.status);
}

/** Whether the client's state is from before a write that the client has not seen, which it would erase. */
function isStale(
  state: StoredState,
  branch: Segment[],
  { repeatOf, keptFrom, catchesUp }: Placement,
  { anchor }: ClientTranscript,
  missed: StoredRun[],
  enqueued: boolean,
): boolean {
  if (catchesUp) return true;
  const writes = branch.flatMap(({ run }) => (latestOf(run).stateDigest === run.input.stateDigest ? [] : run));
  if (repeatOf) return writes.some(({ seq }) => seq >= repeatOf.seq);
  const lastSeen = keptFrom === undefined ? (anchor?.run.seq ?? (enqueued ? 0 : Infinity)) : keptFrom - 1;
  // A state that the client has changed since is its own decision.
  return writes.some((run) => (run.seq > lastSeen || missed.includes(run)) && run.input.stateDigest === state.digest);
}
