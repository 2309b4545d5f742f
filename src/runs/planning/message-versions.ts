import { contentToText, type Message, type UserMessage } from '@ag-ui/core';
import type { Located } from '../../history/run-index.js';
import type { ThreadTree } from '../../history/thread-tree.js';
import { partsOf, tidyAttachments } from '../../protocol/attachments.js';
import { digest } from '../../protocol/json.js';
import { isAttachmentLink } from '../../protocol/snapshot.js';

export function textDigest(message: UserMessage): string {
  return digest(contentToText(message.content));
}

/** A missing attachment is no edit, since some clients do not send theirs again. */
export function isEdit({ run, message }: Located, sent: UserMessage): boolean {
  const sources = (holder: Message): string[] =>
    partsOf(holder).flatMap((part) => (part.type === 'text' || isAttachmentLink(part) ? [] : part.source.value));
  const known = new Set(sources(message));
  if (sources(tidyAttachments(sent)).some((source) => !known.has(source))) return true;
  const stored = contentToText((message as UserMessage).content);
  return stored !== contentToText(sent.content) && run.input.originalDigests?.[sent.id] !== textDigest(sent);
}

/** An edit keeps its message's id, so a stale tab may hold an older version. Without a match, this is the newest. */
export function versionSent(tree: ThreadTree, newest: Located, sent: UserMessage): Located {
  for (const version of tree.versionsOf(sent.id)) if (!isEdit(version, sent)) return version;
  return newest;
}

/** Whether the newest branch has another version of the message. */
export function isReplaced(tree: ThreadTree, { run, message }: Located): boolean {
  return [...tree.versionsOf(message.id)].some((other) => other.run !== run && tree.isOnNewestBranch(other));
}
