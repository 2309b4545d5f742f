import { contentToText, type Message, type ResumeEntry, type UserMessage } from '@ag-ui/core';
import { partsOf, tidyAttachments } from '../../protocol/attachments.js';
import { refusal } from '../../protocol/errors.js';
import { digest } from '../../protocol/json.js';
import { isAttachmentLink } from '../../protocol/snapshot.js';
import { messagesOf, type Position, type StoredRun } from '../../sessions/stored.js';
import { isApproved } from '../../tools/tool-result.js';
import type { ClientTranscript } from './client-transcript.js';
import type { Located } from './run-index.js';
import type { ThreadTree } from './thread-tree.js';

export interface Intent {
  transcript: ClientTranscript;
  /** Only the entries whose interrupt the thread has. */
  resume: ResumeEntry[];
  /** The client sends its whole transcript, so one that names nothing stored starts a new root. */
  full: boolean;
  /** The request waited in the queue for the thread's newest run. */
  enqueued: boolean;
  hasConversation: boolean;
}

export interface Placement {
  parent: Position | undefined;
  users: UserMessage[];
  /** Runs from this one on hold calls that a regeneration keeps, though the client has dropped them. */
  keptFrom?: number;
}

export function textDigest(message: UserMessage): string {
  return digest(contentToText(message.content));
}

/** Decides where in the tree a request continues, and with which user messages. */
export function place(tree: ThreadTree, { transcript, resume, full, enqueued, hasConversation }: Intent): Placement {
  const { fresh: users, anchor, answered } = transcript;
  const interrupts = resume.map(({ interruptId }) => tree.interrupt(interruptId)!);
  // Beside a new message, an answer that was given before is only a client repeating itself.
  const resumed = interrupts.find(({ stored }) => !stored.answer) ?? (users.length ? undefined : interrupts[0]);
  if (resumed) return { parent: tree.endOfTurn(resumed.listedBy), users };
  if (enqueued && users.length) return { parent: tree.head, users };
  if (answered) return { parent: tree.endOfTurn(answered.run, answered.index), users };
  if (!anchor) {
    if (!users.length && hasConversation) {
      throw refusal(
        'invalid_input',
        'messages: must end with a user message, a result that is awaited, or a stored message.',
      );
    }
    return { parent: full ? undefined : tree.head, users };
  }
  if (users.length) return { parent: tree.endOfTurn(anchor.run, anchor.index), users };
  if (anchor.sent.role === 'user' && isEdit(anchor, anchor.sent)) {
    return { parent: after(anchor.run, anchor.index), users: [anchor.sent] };
  }
  return regenerate(tree, anchor);
}

/** A missing attachment is no edit, since some clients do not send theirs again. */
function isEdit({ run, message }: Located, sent: UserMessage): boolean {
  const sources = (holder: Message): string[] =>
    partsOf(holder).flatMap((part) => (part.type === 'text' || isAttachmentLink(part) ? [] : part.source.value));
  const known = new Set(sources(message));
  if (sources(tidyAttachments(sent)).some((source) => !known.has(source))) return true;
  const stored = contentToText((message as UserMessage).content);
  return stored !== contentToText(sent.content) && run.opening.sent?.[sent.id] !== textDigest(sent);
}

/** An approved call happened, so a regeneration continues behind its result instead of asking again. */
function regenerate(tree: ThreadTree, anchor: Located): Placement {
  const approvedIn = (run: StoredRun): (string | undefined)[] =>
    (run.opening.interrupts ?? [])
      .filter((entry) => entry.started && isApproved(entry.answer))
      .map((entry) => entry.interrupt.toolCallId);
  // Its approval can also have come behind a later message, which the run held meanwhile.
  const raisedApproved = ({ ending }: StoredRun): boolean =>
    (ending?.interrupts ?? [])
      .map(({ interrupt }) => tree.interrupt(interrupt.id)!)
      .some(({ stored, startedBy }) => startedBy && isApproved(stored.answer));
  const last = tree
    .restOfTurn(anchor.run, anchor.index)
    .findLast((run) => approvedIn(run).length > 0 || raisedApproved(run));
  if (!last) return { parent: after(anchor.run, anchor.index + 1), users: [] };
  if (raisedApproved(last)) return { parent: { seq: last.seq }, users: [], keptFrom: anchor.run.seq };

  const calls = approvedIn(last);
  const result = messagesOf(last).findLastIndex(
    (message) => message.role === 'tool' && calls.includes(message.toolCallId),
  );
  const kept = Math.max(result + 1, last.opening.input.length, last === anchor.run ? anchor.index + 1 : 0);
  return { parent: kept ? after(last, kept) : { seq: last.seq, cut: 0 }, users: [], keptFrom: anchor.run.seq };
}

/** The position after a run's first `count` messages. */
function after(run: StoredRun, count: number): Position | undefined {
  if (count === 0) return run.parent;
  return count < messagesOf(run).length ? { seq: run.seq, cut: count } : { seq: run.seq };
}
