import type { Message } from '@ag-ui/core';
import { partsOf } from '../../protocol/attachments.js';
import type { Segment } from '../../history/thread-tree.js';

const has = (messages: Message[], role: Message['role']): boolean => messages.some((each) => each.role === role);

/**
 * A model that refuses an attachment would refuse every later turn too. So once the user has moved on from a run that
 * failed before the model replied, that run's attachments are only named. Regenerating tries them again.
 */
export function withoutRefusedAttachments(branch: Segment[], added: Message[]): Segment[] {
  let movedOn = has(added, 'user');
  const newestFirst = branch.toReversed().map((segment) => {
    const { run, messages } = segment;
    if (has(messages, 'assistant')) movedOn = false;
    const refused = movedOn && run.status === 'failed';
    movedOn ||= has(messages, 'user');
    return refused ? { ...segment, messages: messages.map(named) } : segment;
  });
  return newestFirst.reverse();
}

function named(message: Message): Message {
  if (!Array.isArray(message.content)) return message;
  const content = partsOf(message).map((part) =>
    part.type === 'text' ? part : { type: 'text', text: `[Attached ${part.type}, left out: its request failed]` },
  );
  return { ...message, content } as Message;
}
