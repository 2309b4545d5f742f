import type { Message } from '@ag-ui/core';
import type { Segment } from '../../history/thread-tree.js';
import { partsOf } from '../../protocol/attachments.js';
import type { StoredRun } from '../../sessions/stored.js';

/** Failures that say nothing of what was sent. Any other may: a framework that cannot send a file throws a plain error. */
const PASSING =
  /^(rate_limited|provider_unavailable|stream_cut|output_truncated|run_lost|database_unavailable|agent_timeout|remote_(unreachable|timeout|incomplete)|http_\d+)$/;

const has = (messages: Message[], role: Message['role']): boolean => messages.some((each) => each.role === role);

/**
 * A provider that refuses some input would refuse every later turn too. So once the user has moved on from a refusal,
 * the attachments that no model has answered are only named, and so is a message that a filter blocked.
 * Regenerating tries them again.
 */
export function withoutRefusedInput(branch: Segment[], added: Message[]): Segment[] {
  let movedOn = has(added, 'user');
  let refused = false;
  const newestFirst = branch.toReversed().map((segment) => {
    const { run, messages } = segment;
    if (has(messages, 'assistant') || has(messages, 'reasoning')) movedOn = refused = false;
    refused ||= movedOn && wasRefused(run);
    const isBlocked = movedOn && run.error?.code === 'content_filtered';
    movedOn ||= has(messages, 'user');
    return refused ? { ...segment, messages: messages.map((each) => leftOut(each, isBlocked)) } : segment;
  });
  return newestFirst.reverse();
}

function wasRefused({ status, error, output }: StoredRun): boolean {
  return status === 'failed' && !output?.refusedAccount && !PASSING.test(error?.code ?? '');
}

function leftOut(message: Message, isBlocked: boolean): Message {
  if (isBlocked && message.role === 'user') return { ...message, content: '[Message left out: a filter blocked it]' };
  if (!Array.isArray(message.content)) return message;
  const content = partsOf(message).map((part) =>
    part.type === 'text' ? part : { type: 'text', text: `[Attached ${part.type}, left out: its request failed]` },
  );
  return { ...message, content } as Message;
}
