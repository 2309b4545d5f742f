import { createHash, randomUUID } from 'node:crypto';
import { PROTOCOL_VERSION, type Message, type ResumeEntry, type RunAgentInput } from '@ag-ui/core';
import type { AdapterContext, AguiRun, HistoryMessage } from '../../../src/index.js';
import { usableArguments } from '../../adapter/src/index.js';
import { isLegacyThinking } from './thinking-events.js';

/** `produced` is what this run has added to the history so far. */
export function remoteInput(context: AdapterContext, produced: Message[], resume: ResumeEntry[]): RunAgentInput {
  const { run, history, tools, clientContext } = context;
  const messages = [...history.flatMap((entry) => entry.messages.map(plainMessage)), ...produced.map(readableCalls)];
  return {
    threadId: remoteThreadId(run),
    runId: randomUUID(),
    protocolVersion: PROTOCOL_VERSION,
    messages: messages.filter((message) => !isLegacyThinking(message)),
    state: run.state.get(),
    tools: tools.map(({ name, description, parameters }) => ({ name, description, parameters })),
    context: clientContext ? run.context : [],
    forwardedProps: (clientContext ? run.forwardedProps : undefined) ?? {},
    ...(resume.length > 0 && { resume }),
  };
}

/** Stable for a user's thread and different between users. A UUID (version 8), since some servers demand one. */
function remoteThreadId({ user, threadId }: AguiRun): string {
  const key = JSON.stringify([user.tenant ?? '', user.id, threadId]);
  const hex = createHash('sha256').update(key).digest('hex');
  return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-8${hex.slice(12, 15)}-8${hex.slice(15, 18)}-${hex.slice(18, 30)}`;
}

function plainMessage(message: HistoryMessage): Message {
  if (message.role !== 'tool') return message;
  const { toolName: _toolName, ...plain } = message;
  return plain;
}

/** The call's result says what was wrong with the arguments that are replaced. */
function readableCalls(message: Message): Message {
  if (message.role !== 'assistant' || !message.toolCalls) return message;
  const toolCalls = message.toolCalls.map((call) => ({
    ...call,
    function: { ...call.function, arguments: usableArguments(call.function.arguments) },
  }));
  return { ...message, toolCalls };
}
