import { randomUUID } from 'node:crypto';
import { contentToText, EventType, type Message, type UserMessage } from '@ag-ui/core';
import type { ServedAgent } from '../../agents/agent.registry.js';
import type { AdapterContext } from '../../interfaces/adapter.js';
import type { ThreadRecords } from '../../interfaces/records.js';
import type { AguiOutput, AguiRun } from '../../interfaces/run.js';
import { StreamRules, type ClosingEvent } from '../../protocol/stream-rules.js';
import { isConversation } from '../../protocol/transcript.js';
import type { RunScope } from '../command/run-command.js';
import { tokensOf } from '../planning/context-window.js';
import type { Summarise } from './model-history.js';
import { readOutput } from './read-output.js';
import { SharedState } from './shared-state.js';

/** The most that a summariser gets at once, unless the budget is smaller. A longer stretch is folded in pieces. */
const PIECE_TOKENS = 16_000;
const CHARACTERS_PER_MESSAGE = 8000;
const TASK =
  'Summarise this conversation for the assistant that continues it. Keep names, numbers, decisions and open tasks.';

/** The agent's `history.summarise` as one function, whether it names a function or an agent. */
export function summariserOf({ agent, caller }: RunScope, context: AdapterContext): Summarise | undefined {
  const { summarise, maxTokens = PIECE_TOKENS } = agent.history;
  if (!summarise) return undefined;
  return async (cut, earlier) => {
    let summary = earlier;
    for (const messages of piecesOf(cut, Math.min(maxTokens, PIECE_TOKENS))) {
      context.run.signal.throwIfAborted();
      summary =
        typeof summarise === 'function'
          ? await summarise({ messages, summary }, context.run)
          : await ask(agent.summariser!, caller.request, requestFor(messages, summary), context);
      if (typeof summary !== 'string' || !summary.trim()) throw new Error('history.summarise gave no text.');
    }
    return summary ?? '';
  };
}

/** Whole turns, as many at a time as fit. */
function piecesOf(messages: Message[], maxTokens: number): Message[][] {
  const pieces: Message[][] = [];
  let tokens = Infinity;
  for (const message of messages.filter((each) => isConversation(each) && each.subagentRunId === undefined)) {
    if (!pieces.length || (message.role === 'user' && tokens >= maxTokens)) {
      pieces.push([]);
      tokens = 0;
    }
    pieces.at(-1)!.push(message);
    tokens += tokensOf(message);
  }
  return pieces;
}

function requestFor(messages: Message[], summary: string | undefined): UserMessage {
  const turns = messages.map((message) => ({
    role: message.role,
    text: contentToText(message.content as UserMessage['content']).slice(0, CHARACTERS_PER_MESSAGE),
    calls: message.role === 'assistant' ? message.toolCalls?.map((call) => call.function.name) : undefined,
  }));
  // As JSON, so that nothing in the conversation can pass for part of the task.
  return { id: randomUUID(), role: 'user', content: `${TASK}\n${JSON.stringify({ earlierSummary: summary, turns })}` };
}

/** Runs an agent on one message, outside any thread and without the module's tools. Its usage counts for the run. */
async function ask(agent: ServedAgent, request: object, message: UserMessage, parent: AdapterContext): Promise<string> {
  const refuse = (): never => {
    throw new Error('An agent that summarises cannot pause, or call the tools of the module.');
  };
  const { user, threadId, runId, signal } = parent.run;
  const run: AguiRun = {
    user,
    threadId,
    runId,
    signal,
    agent: agent.name,
    text: message.content as string,
    messages: [message],
    newMessages: [message],
    state: new SharedState('{}', Infinity, () => undefined),
    context: [],
    forwardedProps: undefined,
    resume: [],
    emit: () => undefined,
    ask: refuse,
    callTool: refuse,
  };
  const context: AdapterContext = {
    run,
    options: agent.options,
    history: [{ messages: [message] }],
    tools: [],
    clientContext: false,
    records: NO_RECORDS,
    keep: () => undefined,
    beforeAbort: () => undefined,
    addUsage: (usage) => parent.addUsage(usage),
    requestApproval: refuse,
    describeToolError: (error) => parent.describeToolError(error),
  };

  const instance = await agent.locate(request);
  const output = agent.adapter
    ? agent.adapter.stream(await instance.create!(run), context)
    : await instance.run!(run, context);
  return finalText(output, run);
}

/** What the agent has said when it ends, without the text that it took back. */
async function finalText(output: AguiOutput | string | undefined, { threadId, runId }: AguiRun): Promise<string> {
  const ignore = (): void => undefined;
  let closing: ClosingEvent | undefined;
  const rules = new StreamRules({
    threadId,
    runId,
    inheritedCalls: [],
    maxIdLength: Infinity,
    rawEvents: false,
    isStoredId: () => false,
    isFrontendTool: () => false,
    emit: ignore,
    dropped: ignore,
    revise: ignore,
    close: (event) => (closing = event),
  });
  await readOutput(output, { closed: false, push: (each) => rules.push(each), onClose: ignore });
  if (closing?.type === EventType.RUN_ERROR) throw new Error(closing.message);
  return rules.log.messages
    .flatMap((each) => (each.role === 'assistant' && each.subagentRunId === undefined && each.content) || [])
    .join('\n');
}

/** Nothing of such a run is read again. */
const NO_RECORDS: ThreadRecords = { list: async () => [], put: async () => undefined };
