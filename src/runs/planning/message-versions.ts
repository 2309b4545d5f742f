import { contentToText, type UserMessage } from '@ag-ui/core';
import { hasNewAttachment, hasSameText } from '../../blobs/sent-messages.js';
import type { Located } from '../../history/run-index.js';
import type { ThreadTree } from '../../history/thread-tree.js';
import { tidyAttachments } from '../../protocol/attachments.js';
import { digest } from '../../protocol/json.js';

export function textDigest(message: UserMessage): string {
  return digest(contentToText(message.content));
}

export function isEdit({ run, message }: Located, sent: UserMessage): boolean {
  if (hasNewAttachment(tidyAttachments(sent), message)) return true;
  return !hasSameText(sent, message as UserMessage) && run.input.originalDigests?.[sent.id] !== textDigest(sent);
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
