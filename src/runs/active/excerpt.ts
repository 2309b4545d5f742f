import { contentToText, EventType, type Message } from '@ag-ui/core';
import { approvalOutcomes } from '../../approvals/records.js';
import { runFailure } from '../../protocol/errors.js';
import type { EndedRun } from '../../sessions/run.store.js';
import type { RunInput } from '../../sessions/stored.js';

/** Small enough for a database that has just refused the whole. */
const EXCERPT_SIZE = 256 * 2 ** 10;
const MAX_MESSAGES = 500;
const CUT = ' […the rest could not be stored]';

export type Ending = Omit<EndedRun, 'lease' | 'chunk'>;

/** Stands in for an ending that the store refuses. The run fails, but the thread still says which calls were made. */
export function excerptOf({ output, closing }: Ending, input: RunInput): Ending {
  const kept = output.messages.filter(({ role }) => role === 'assistant' || role === 'tool').slice(0, MAX_MESSAGES);
  const size = Math.floor(EXCERPT_SIZE / (kept.length + 1));
  const { pendingToolCallIds, stateDigest } = input;
  const event = { type: EventType.RUN_ERROR, ...runFailure('output_not_stored'), usage: closing.event.usage } as const;
  return {
    status: 'failed',
    output: {
      messages: kept.map((each) => shortened(each, size)),
      aliases: output.aliases,
      pendingToolCallIds,
      stateDigest,
    },
    closing: { lastEvent: closing.lastEvent, event },
    raised: [],
    approvals: { raised: [], outcomes: approvalOutcomes(input, kept) },
  };
}

function shortened({ metadata, ...message }: Message, size: number): Message {
  const text = message.content === undefined ? undefined : contentToText(message.content as string);
  const content = text !== undefined && text.length > size ? text.slice(0, size).toWellFormed() + CUT : text;
  if (message.role !== 'assistant')
    return { ...message, content, metadata: metadata?.callStatus && { callStatus: metadata.callStatus } } as Message;
  const toolCalls = message.toolCalls?.map((call) =>
    call.function.arguments.length > size ? { ...call, function: { ...call.function, arguments: '{}' } } : call,
  );
  return { ...message, content, toolCalls };
}
