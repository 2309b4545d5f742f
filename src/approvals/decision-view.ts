import type { Message } from '@ag-ui/core';
import { resultAfterEdit } from '../protocol/approval.js';
import type { Decision } from '../protocol/views.js';
import type { StoredInterrupt } from '../sessions/stored-interrupt.js';
import { approvalOf, editedArgsOf } from './decisions.js';

export function decisionOf(entry: StoredInterrupt): Decision {
  const { status, decidedBy, decidedAt } = entry;
  const { reason } = approvalOf(entry);
  return { status, decidedBy, decidedAt, reason: typeof reason === 'string' ? reason : undefined };
}

/** The arguments that ran, as JSON by call, for the calls that an approver changed. */
export function editsOf(interrupts: StoredInterrupt[]): Map<string, string> {
  const edits = new Map<string, string>();
  for (const entry of interrupts) {
    const { toolCallId } = entry.interrupt;
    const edited = entry.resumedBy === undefined ? undefined : editedArgsOf(entry);
    if (toolCallId !== undefined && edited !== undefined) edits.set(toolCallId, JSON.stringify(edited));
  }
  return edits;
}

/** The messages as people should see them: each call has the arguments that ran. */
export function withEdits(messages: Message[], edits: Map<string, string>): Message[] {
  if (!edits.size) return messages;
  return messages.map((message) => {
    if (message.role !== 'assistant' || !message.toolCalls?.some(({ id }) => edits.has(id))) return message;
    const toolCalls = message.toolCalls.map((call) => ({
      ...call,
      function: { ...call.function, arguments: edits.get(call.id) ?? call.function.arguments },
    }));
    return { ...message, toolCalls };
  });
}

/** A model sees its call as it made it, so the result tells it of the change. */
export function withEditNote<T extends Message>(message: T, edits: Map<string, string>): T {
  const edited = message.role === 'tool' ? edits.get(message.toolCallId) : undefined;
  if (edited === undefined || typeof message.content !== 'string') return message;
  return { ...message, content: resultAfterEdit(edited, message.content) };
}
