import { randomUUID } from 'node:crypto';
import { EventType, type ContentPart, type Message, type UserMessage } from '@ag-ui/core';
import { from } from 'rxjs';
import type { ServedAgent } from '../../agents/agent.registry.js';
import type { AdapterContext } from '../../interfaces/adapter.js';
import type { ThreadRecords } from '../../interfaces/records.js';
import type { AguiOutput, AguiRun } from '../../interfaces/run.js';
import { partsOf } from '../../protocol/attachments.js';
import { excerptOf } from '../../protocol/message-values.js';
import { StreamRules, type ClosingEvent } from '../../protocol/stream-rules.js';
import { fileName, fileText, isTextFile } from '../../protocol/text-files.js';
import { assistantTexts, isConversation } from '../../protocol/transcript.js';
import { noCheckpoint } from '../../tools/tool-runner.js';
import type { Summarise } from './model-history.js';
import type { PlannedRun } from './planned-run.js';
import { readOutput } from './read-output.js';
import { SharedState } from './shared-state.js';

const CHARACTERS_PER_TEXT = 8000;
const TASK =
  'Summarise this conversation for the assistant that continues it. Keep names, numbers, decisions and open tasks.';

/** The agent's `history.summarise` as one function, whether it names a function or an agent. */
export function summariserOf({ scope, control }: PlannedRun, context: AdapterContext): Summarise | undefined {
  const { agent, caller } = scope;
  const { summarise, summaryMs } = agent.history;
  if (!summarise) return undefined;
  const call = async (messages: Message[], summary: string | undefined, signal: AbortSignal): Promise<string> =>
    typeof summarise === 'function'
      ? summarise({ messages, summary }, context.run, context)
      : ask(agent.summariser!, caller.request, requestFor(messages, summary), context, signal);
  const late = (): Error => new Error(`history.summarise took longer than history.summaryMs (${summaryMs}).`);

  return async (piece, earlier) => {
    context.run.signal.throwIfAborted();
    const messages = piece.filter((each) => isConversation(each) && each.subagentRunId === undefined);
    if (!messages.length) return earlier ?? '';
    const abandoned = new AbortController();
    const answer = call(messages, earlier, abandoned.signal);
    await control.wait(from(answer), summaryMs, late).catch((error: unknown) => {
      abandoned.abort();
      throw error;
    });
    const summary = await answer;
    if (typeof summary !== 'string' || !summary.trim()) throw new Error('history.summarise gave no text.');
    return summary;
  };
}

function requestFor(messages: Message[], summary: string | undefined): UserMessage {
  const turns = messages.map((message) => ({
    role: message.role,
    text: typeof message.content === 'string' ? shorten(message.content) : partsOf(message).map(partText).join('\n'),
    calls: message.role === 'assistant' ? message.toolCalls?.map((call) => call.function.name) : undefined,
  }));
  // As JSON, so that nothing in the conversation can pass for part of the task.
  return { id: randomUUID(), role: 'user', content: `${TASK}\n${JSON.stringify({ earlierSummary: summary, turns })}` };
}

function partText(part: ContentPart): string {
  if (part.type === 'text') return shorten(part.text);
  const label = `[${['Attached', part.type, fileName(part)?.slice(0, 200)].filter(Boolean).join(' ')}]`;
  return isTextFile(part) ? `${label}\n${shorten(fileText(part) ?? '')}` : label;
}

function shorten(text: string): string {
  return text.length > CHARACTERS_PER_TEXT ? excerptOf(text, CHARACTERS_PER_TEXT) : text;
}

/** Runs an agent on one message, outside any thread and without the module's tools. Its usage counts for the run. */
async function ask(
  agent: ServedAgent,
  request: object,
  message: UserMessage,
  parent: AdapterContext,
  signal: AbortSignal,
): Promise<string> {
  const refuse = (): never => {
    throw new Error('An agent that summarises cannot pause, or call the tools of the module.');
  };
  const { user, threadId, runId } = parent.run;
  const run: AguiRun = {
    user,
    threadId,
    runId,
    attempt: 1,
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
    checkpoint: noCheckpoint,
  };
  const context: AdapterContext = {
    run,
    options: agent.options,
    history: [{ messages: [message] }],
    tools: [],
    clientContext: false,
    records: NO_RECORDS,
    keep: () => undefined,
    withholdInput: () => undefined,
    maskResult: () => undefined,
    noteUnchecked: () => undefined,
    beforeAbort: () => undefined,
    beforeModelCall: (call) => parent.beforeModelCall({ prompt: message, ...call }),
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
  return assistantTexts(rules.log.messages).join('\n');
}

/** Nothing of such a run is read again. */
const NO_RECORDS: ThreadRecords = { list: async () => [], put: async () => undefined };
