import type { UserMessage } from '@ag-ui/core';
import { isApproval, isModuleCall, isOpen, isPending } from '../../approvals/decisions.js';
import type { Located } from '../../history/run-index.js';
import type { ThreadTree } from '../../history/thread-tree.js';
import { isApproved } from '../../protocol/approval.js';
import { resultStatus } from '../../protocol/call-status.js';
import { refusal } from '../../protocol/errors.js';
import { messagesOf, type Position, type StoredRun } from '../../sessions/stored.js';
import type { StoredInterrupt } from '../../sessions/stored-interrupt.js';
import type { ClientTranscript } from './client-transcript.js';
import { isEdit, isReplaced } from './message-versions.js';

export interface Intent {
  transcript: ClientTranscript;
  /** The stored interrupts that the request's `resume` names. */
  answering: StoredInterrupt[];
  /** The client sends its whole transcript, so one that names nothing stored starts a new root. */
  fullTranscript: boolean;
  /** The request waited in the queue for the thread's newest run. */
  enqueued: boolean;
  hasConversation: boolean;
}

export interface Placement {
  parent: Position | undefined;
  users: UserMessage[];
  /** Runs from this one on hold calls that a regeneration keeps, though the client has dropped them. */
  keptFrom?: number;
  /** The request answers what was answered before, and this run acted on the first answer. */
  repeatOf?: StoredRun;
  /** The run continues another branch than the client shows. */
  catchesUp?: true;
}

/** Decides where in the tree a request continues, and with which user messages. The first rule that fits wins. */
export function place(tree: ThreadTree, intent: Intent): Placement {
  const { transcript, answering } = intent;
  const { fresh: users, anchor, answered } = transcript;
  const head = tree.size ? { seq: tree.size } : undefined;
  const lastAsk = !users.length && anchor?.sent.role === 'user' && anchor.sent;

  // Stock clients must answer what is pending in order to send anything, so an edit beside an answer is an edit.
  if (lastAsk && isEdit(anchor, lastAsk)) return { parent: after(anchor.run, anchor.index), users: [lastAsk] };
  if (answering.some(isPending))
    return lastAsk && isReplaced(tree, anchor) ? regenerate(tree, anchor) : { parent: head, users };
  if ([...transcript.results.keys()].some((id) => tree.awaits(id))) return { parent: head, users };
  if (intent.enqueued && users.length) return { parent: head, users };
  // Beside a new message, an old answer is only a client repeating itself.
  const repeat = users.length ? undefined : repeatedAnswer(tree, intent);
  if (repeat) return repeat;
  if (answered) return continueTurn(tree, answered, users);
  if (!anchor) {
    if (users.length || !intent.hasConversation) return { parent: intent.fullTranscript ? undefined : head, users };
    throw refusal(
      'invalid_input',
      'messages: must end with a user message, a result that is awaited, or a stored message.',
    );
  }
  if (users.length) return continueTurn(tree, anchor, users);
  return regenerate(tree, anchor);
}

/**
 * A stale tab continues what it shows, unless that is an approval whose replacement has since been approved. A model
 * would read there that the call never ran, and might ask for it again.
 */
function continueTurn(tree: ThreadTree, { run, index }: Located, users: UserMessage[]): Placement {
  const parent = tree.endOfTurn(run, index);
  if (parent.seq === tree.size) return { parent, users };
  const { interrupts } = tree;
  const turn = tree.turnUpTo(tree.run(parent.seq)).map(({ seq }) => seq);
  const hidesApproved =
    interrupts.some(({ seq, status }) => status === 'superseded' && turn.includes(seq)) &&
    madeCalls(tree).some(({ seq }) => seq > parent.seq);
  return hidesApproved ? { parent: { seq: tree.size }, users, catchesUp: true } : { parent, users };
}

/** The first answer stands, to an interrupt and to a frontend call. An answer that comes after neither is refused. */
function repeatedAnswer(tree: ThreadTree, { answering, transcript }: Intent): Placement | undefined {
  const behind = (run: StoredRun): Placement => ({ parent: tree.endOfTurn(run), users: [], repeatOf: run });
  const decided = answering.find(({ status }) => status !== 'superseded');
  if (decided) return behind(tree.run(isOpen(decided) ? tree.size : decided.resumedBy!));
  if (answering.length) throw tooLate('resume');

  let isLate = false;
  for (const [id, sent] of transcript.lastCalls) {
    const stored = tree.result(id);
    if (!tree.isFrontendCall(id)) isLate ||= Boolean(sent && !stored && tree.interruptFor(id)?.status === 'superseded');
    else if (stored && resultStatus(stored.message) !== 'not_run') return behind(stored.run);
    else isLate ||= sent !== undefined && sent.id !== stored?.message.id;
  }
  if (isLate) throw tooLate('messages');
  return undefined;
}

function tooLate(field: string): Error {
  const cause = 'a newer message, an edit or a regeneration has replaced what this answers, so nothing ran';
  return refusal('answer_too_late', `${field}: ${cause}. Reload the thread.`);
}

/**
 * An approved call has happened, so a regeneration continues behind its result instead of asking again. That holds
 * for a call on any branch of the turn, because the client may show a version that was replaced.
 */
function regenerate(tree: ThreadTree, anchor: Located): Placement {
  const approved = madeCalls(tree);
  const raisedBy = new Set(approved.map(({ seq }) => seq));
  const ranIn = new Set(approved.map(({ resumedBy }) => resumedBy));
  const last = tree
    .wholeTurn(anchor.run)
    .sort((a, b) => a.seq - b.seq)
    .findLast(({ seq }) => raisedBy.has(seq) || ranIn.has(seq));
  if (!last || tree.turnUpTo(anchor.run).indexOf(last) > 0)
    return { parent: after(anchor.run, anchor.index + 1), users: [] };

  const keptFrom = anchor.run.seq;
  // The call ran in a later turn, because a message came before the approval. Its result is copied to this branch.
  if (raisedBy.has(last.seq)) return { parent: { seq: last.seq }, users: [], keptFrom };
  const calls = approved.filter(({ resumedBy }) => resumedBy === last.seq).map(({ interrupt }) => interrupt.toolCallId);
  const result = messagesOf(last).findLastIndex((each) => each.role === 'tool' && calls.includes(each.toolCallId));
  const kept = Math.max(result + 1, last.input.messages.length, last === anchor.run ? anchor.index + 1 : 0);
  return { parent: kept ? after(last, kept) : { seq: last.seq, cut: 0 }, users: [], keptFrom };
}

/** The approvals whose calls were made. One whose edit has led to a new approval of its call is not among them. */
function madeCalls({ interrupts }: ThreadTree): StoredInterrupt[] {
  const asked = new Set(
    interrupts
      .filter((entry) => isApproval(entry) && isModuleCall(entry))
      .map(({ seq, interrupt }) => `${seq} ${interrupt.toolCallId}`),
  );
  return interrupts.filter(
    ({ resumedBy, answer, interrupt }) =>
      resumedBy !== undefined && isApproved(answer) && !asked.has(`${resumedBy} ${interrupt.toolCallId}`),
  );
}

/** The position after a run's first `count` messages. */
function after(run: StoredRun, count: number): Position | undefined {
  if (count === 0) return run.parent;
  return count < messagesOf(run).length ? { seq: run.seq, cut: count } : { seq: run.seq };
}
