import { randomUUID } from 'node:crypto';
import type { AgentCapabilities, Message, ToolMessage, UserMessage } from '@ag-ui/core';
import { isAttachmentLink, restoreValues } from '../../blobs/sent-messages.js';
import { blobValuesOf } from '../../blobs/stored-messages.js';
import type { AguiSettings } from '../../config/options.js';
import type { ThreadTree } from '../../history/thread-tree.js';
import { attachmentProblem, partsOf, tidyAttachments } from '../../protocol/attachments.js';
import { refusal } from '../../protocol/errors.js';

export interface InputRules {
  /** Which cuts of the history apply. */
  windowKey: string;
  capabilities: AgentCapabilities;
  settings: Pick<AguiSettings, 'limits' | 'fileHandles'>;
}

/** Checks the messages that a request adds, and brings them into the form in which they are stored. */
export class NewMessages {
  private restoredBytes = 0;

  constructor(
    private readonly tree: ThreadTree,
    private readonly sent: Message[],
    private readonly rules: InputRules,
  ) {}

  /** A bad last message refuses the request. An earlier bad one is dropped: clients keep resending what was refused. */
  users(sent: UserMessage[]): UserMessage[] {
    return sent.flatMap(({ subagentRunId: _claimed, ...given }, index) => {
      const isLast = index === sent.length - 1;
      const message = this.restored(given);
      const hasBadId = message.id === '' || message.id.length > this.rules.settings.limits.idLength;
      if (isLast) this.assertAcceptable(message);
      else if (hasBadId || isBlank(message) || this.problemWith(message)) return [];
      const clashes = this.tree.has(message.id) && this.tree.message(message.id)?.message.role !== 'user';
      return hasBadId || clashes ? { ...message, id: randomUUID() } : message;
    });
  }

  result(sent: ToolMessage): ToolMessage {
    const message = this.restored(sent);
    this.assertAcceptable(message);
    return message;
  }

  /** What can be said of the last message without the thread, which its links point into. */
  checkLast(): void {
    const last = this.sent.at(-1);
    if (last?.role !== 'user') return;
    const parts = partsOf(last).map((part) =>
      isAttachmentLink(part) ? { type: 'text' as const, text: 'link' } : part,
    );
    this.assertAcceptable(tidyAttachments({ ...last, content: Array.isArray(last.content) ? parts : last.content }));
  }

  private restored<T extends Message>(sent: T): T {
    const tidy = tidyAttachments(sent);
    const message = restoreValues(tidy, (id) => this.tree.message(id)?.message);
    // A link is short and what it stands for is not, so links count against the body's limit too.
    for (const [index, part] of partsOf(message).entries()) {
      if (part !== partsOf(tidy)[index])
        this.restoredBytes += (part.type === 'text' ? part.text : part.source.value).length;
    }
    for (const { length } of blobValuesOf(message)) this.restoredBytes += length;
    const limit = this.rules.settings.limits.bodyBytes;
    if (this.restoredBytes <= limit) return message;
    throw refusal('limit_exceeded', `messages: the linked attachments are larger than limits.bodyBytes (${limit}).`);
  }

  private problemWith(message: Message): string | undefined {
    return attachmentProblem(message, {
      capabilities: this.rules.capabilities,
      fileHandles: this.rules.settings.fileHandles,
    });
  }

  private assertAcceptable(message: Message): void {
    const problem = this.problemWith(message);
    if (!problem && !isBlank(message)) return;
    const path = `messages[${this.sent.findLastIndex(({ id }) => id === message.id)}]`;
    if (problem) throw refusal('unsupported_attachment', `${path}.${problem}`);
    throw refusal('invalid_input', `${path}.content: a user message needs text or an attachment.`);
  }
}

function isBlank(message: Message): boolean {
  if (message.role !== 'user') return false;
  const { content } = message;
  return typeof content === 'string'
    ? !content.trim()
    : content.every((part) => part.type === 'text' && !part.text.trim());
}
