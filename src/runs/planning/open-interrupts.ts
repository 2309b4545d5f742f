import type { ResumeEntry } from '@ag-ui/core';
import {
  approversOf,
  decide,
  editedArgsOf,
  expireIfDue,
  isModuleCall,
  isOpen,
  isPending,
  supersede,
} from '../../approvals/decisions.js';
import { withDecision, type Decided } from '../../approvals/records.js';
import type { Segment, ThreadTree } from '../../history/thread-tree.js';
import { refusal } from '../../protocol/errors.js';
import { parseArguments } from '../../protocol/json.js';
import { toolCallsOf } from '../../protocol/transcript.js';
import { ranToEnd } from '../../sessions/stored.js';
import type { StoredInterrupt } from '../../sessions/stored-interrupt.js';
import type { RunCommand } from '../command/run-command.js';

/** What a new run does to the thread's open interrupts. */
export interface InterruptPlan {
  /** Those that this request is the first to answer. */
  answered: StoredInterrupt[];
  /** Those of the branch that the run leaves open: unanswered, or answered and waiting for the others. */
  held: StoredInterrupt[];
  /** Those that the run acts on. */
  resumed: StoredInterrupt[];
  /** Every one whose row changes, those of a replaced branch included. */
  changed: StoredInterrupt[];
}

export interface BranchState {
  branch: Segment[];
  openCalls: Map<string, unknown>;
  waitsForFrontend: boolean;
  /** The request has a new user message. */
  movesOn: boolean;
  decided?: Decided;
}

export function planInterrupts(tree: ThreadTree, command: RunCommand, state: BranchState): InterruptPlan {
  const plan: InterruptPlan = { answered: [], held: [], resumed: [], changed: [] };
  const open = [...tree.interrupts.filter(isOpen), ...retried(tree, command, state)];
  if (!open.length) return plan;

  const wholeRuns = new Set(state.branch.filter(({ whole }) => whole).map(({ run }) => run.seq));
  const kept: StoredInterrupt[] = [];
  for (const stored of open) {
    const { id, toolCallId } = stored.interrupt;
    const isOnBranch = wholeRuns.has(stored.seq) || (toolCallId !== undefined && state.openCalls.has(toolCallId));
    const record = state.decided?.get(id);
    const given = command.input.resume?.find(({ interruptId }) => interruptId === id);
    // Another agent would close the call unmade. The worker plans for no agent when it has to store a failure.
    const takesDecision = given && [stored.agent, ''].includes(command.agent);
    if (!isOnBranch) plan.changed.push(supersede(record ? withDecision(stored, record) : stored));
    // An approver's decision stands, whatever the request answers. A request that does not take it leaves it to the worker.
    else if (record) kept.push(takesDecision ? withDecision(stored, record) : stored);
    else kept.push(withAnswer(tree, expireIfDue(stored), given, command, plan.answered));
  }

  // The module can run an approved call at once. An agent gets its answers together, once nothing else waits.
  const waits = state.waitsForFrontend || kept.some(isPending);
  for (const entry of kept) {
    const resumes = !isPending(entry) && (isModuleCall(entry) || !waits);
    const next = resumes ? { ...entry, resumedBy: tree.size + 1 } : entry;
    (resumes ? plan.resumed : plan.held).push(next);
    if (next !== tree.interrupt(next.interrupt.id)) plan.changed.push(next);
  }
  return plan;
}

function withAnswer(
  tree: ThreadTree,
  entry: StoredInterrupt,
  given: ResumeEntry | undefined,
  command: RunCommand,
  answered: StoredInterrupt[],
): StoredInterrupt {
  if (!given || !isPending(entry)) return entry;
  if (approversOf(entry) && given.status !== 'cancelled')
    throw refusal('forbidden', 'resume: someone else decides this call. To withdraw it, send the status "cancelled".');
  // Any agent may cancel, or a thread would be stuck once the agent that paused it is gone.
  if (entry.agent !== command.agent && given.status !== 'cancelled')
    throw refusal('invalid_answer', `resume: this interrupt belongs to the agent ${entry.agent}.`);
  const decided = decide(entry, given, command.actor);
  if (editedArgsOf(decided) !== undefined) decided.answer!.shownArgs = shownArgs(tree, entry);
  answered.push(decided);
  return decided;
}

/** The arguments of the interrupt's call, as the thread shows them. */
function shownArgs(tree: ThreadTree, { interrupt: { toolCallId } }: StoredInterrupt): unknown {
  const message = toolCallId === undefined ? undefined : tree.call(toolCallId)?.message;
  return message && parseArguments(toolCallsOf(message).find(({ id }) => id === toolCallId)?.function.arguments);
}

/** An answer that holds no call has no effect of its own, so a repeat gives it again to an agent that failed with it. */
function retried(tree: ThreadTree, { input }: RunCommand, { branch, movesOn }: BranchState): StoredInterrupt[] {
  const lastRun = branch.findLast(({ run }) => run.runId !== undefined)?.run;
  if (!input.resume?.length || movesOn || !lastRun || ranToEnd(lastRun.status)) return [];
  return tree.interrupts.filter(
    ({ interrupt, resumedBy }) =>
      resumedBy === lastRun.seq &&
      interrupt.toolCallId === undefined &&
      input.resume!.some(({ interruptId }) => interruptId === interrupt.id),
  );
}
