import type { AgentCapabilities, Message, ToolCall, ToolMessage } from '@ag-ui/core';
import { resultsAfterCalls, type ItemRole } from '../../adapter/history.js';
import { parseItems, stringifyItems } from '../../adapter/native-items.js';
import type { Segment } from '../../history/thread-tree.js';
import type { HistoryEntry, HistoryMessage } from '../../interfaces/adapter.js';
import { digest } from '../../protocol/json.js';
import { toolCallsOf } from '../../protocol/transcript.js';
import { modelMessage, withoutLoneReasoning, type ModelCall } from './model-messages.js';
import { withoutRefusedInput } from './refused-input.js';

/** A run's native column. */
export interface NativeOutput {
  /** Results of calls that the module ran before the adapter started, as the model saw them. */
  results?: ToolMessage[];
  /** What earlier attempts of the run wrote, by the messages' ids. `items` stand for the rest. */
  before?: { ids: string[]; items?: unknown[] }[];
  items: unknown[];
  /** The items hold the agent's state, and not what the run said. */
  onlyState?: true;
}

/** A native column with only the last of these items, which is where an adapter keeps its state. */
export function stateColumn(items: unknown[]): string {
  return stringifyItems({ items: items.slice(-1), onlyState: true } satisfies NativeOutput);
}

/** The agent that the history is for. */
export interface HistoryReader {
  agent: string;
  framework: string | undefined;
  capabilities: AgentCapabilities;
}

/** Messages that one run wrote or was given, with their native form if the reader can use it. */
export interface Stretch {
  agent: string;
  messages: Message[];
  items?: unknown[];
  aliases?: Record<string, string>;
}

// Anthropic limits the characters of an id, and Chat Completions its length.
const SAFE_ID = /^[\w-]{1,40}$/;

/**
 * The branch as a model should see it. `added` is the new run's input, and the results of the calls that it inherited.
 * `written` is what the run has said before this start of its agent.
 */
export function modelHistory(
  branch: Segment[],
  added: Message[],
  reader: HistoryReader,
  written: Stretch[] = [],
): HistoryEntry[] {
  const stored = withoutRefusedInput(branch, added).flatMap((segment) => stretchesOf(segment, reader));
  const own: Stretch[] = [{ agent: reader.agent, messages: added }, ...written];
  const stretches = [...stored, ...own.map((each) => ({ ...each, messages: each.messages.filter(isTopLevel) }))];
  const calls = modelCalls(stretches, reader.agent);
  const late = lateResults(stretches);
  const moved = new Set<Message>(late.values());
  const visible = (messages: Message[]): HistoryMessage[] =>
    messages.flatMap((message) => modelMessage(message, calls, reader.capabilities));

  return stretches.flatMap(({ messages, items }): HistoryEntry[] => {
    const said = visible(messages.filter((message) => !moved.has(message)));
    const results = visible(messages.flatMap(callsOf).flatMap(({ id }) => late.get(id) ?? []));
    const plain = items ? results : withoutLoneReasoning(resultsAfterCalls([...said, ...results], roleOf));
    return [...(items ? [{ messages: said, items }] : []), ...(plain.length > 0 ? [{ messages: plain }] : [])];
  });
}

function stretchesOf({ run, messages, whole }: Segment, reader: HistoryReader): Stretch[] {
  const { agent, native, output } = run;
  // Another agent's native items may be of a provider or a graph that this one cannot read.
  const isOwn = whole && native && agent === reader.agent && output?.framework === reader.framework;
  const kept = isOwn ? (parseItems(native) as NativeOutput) : undefined;
  if (!kept || kept.onlyState) return [{ agent, messages: messages.filter(isTopLevel) }];
  const { results = [], before = [], items } = kept;
  const isSettled = (message: Message): boolean =>
    message.role === 'tool' && results.some(({ toolCallId }) => toolCallId === message.toolCallId);
  const inputCount = run.input.messages.length;
  const written = messages.slice(inputCount).filter((message) => isTopLevel(message) && !isSettled(message));
  const placeOf = new Map(before.flatMap(({ ids }, at) => ids.map((id) => [id, at] as const)));
  return [
    { agent, messages: [...messages.slice(0, inputCount), ...results].filter(isTopLevel) },
    ...[...before, { items }].map((stretch, at) => ({
      agent,
      messages: written.filter(({ id }) => (placeOf.get(id) ?? before.length) === at),
      items: stretch.items,
      aliases: output?.aliases,
    })),
  ];
}

/** By call id, the results that came after their call's stretch, and that no native items hold. */
function lateResults(stretches: Stretch[]): Map<string, ToolMessage> {
  const late = new Map<string, ToolMessage>();
  for (const { messages, items } of stretches) {
    if (items) continue;
    const made = new Set(messages.flatMap(callsOf).map(({ id }) => id));
    for (const message of messages) {
      if (message.role === 'tool' && !made.has(message.toolCallId)) late.set(message.toolCallId, message);
    }
  }
  return late;
}

/**
 * What the model knows each call as, by the id that clients know. Native items hold the provider's own ids, which
 * may repeat, so the other calls give way to them.
 */
function modelCalls(stretches: Stretch[], reader: string): Map<string, ModelCall> {
  const calls = new Map<string, ModelCall>();
  for (const { messages, aliases = {} } of stretches.filter(({ items }) => items)) {
    for (const { id, function: fn } of messages.flatMap(callsOf)) {
      calls.set(id, { id: Object.hasOwn(aliases, id) ? aliases[id] : id, name: fn.name });
    }
  }
  const taken = new Set([...calls.values()].map(({ id }) => id));
  const answered = new Set(stretches.slice(0, -1).flatMap(({ messages, items }) => (items ? [] : answersIn(messages))));
  for (const { agent, messages } of stretches.filter(({ items }) => !items)) {
    for (const { id, function: fn } of messages.flatMap(callsOf)) {
      // An agent that keeps its own state, as a remote one can, must recognise the call that it waits for.
      const isAwaited = agent === reader && !answered.has(id);
      const keepsId = !taken.has(id) && (isAwaited || SAFE_ID.test(id));
      const name = isAwaited ? fn.name : fn.name.replace(/[^\w-]/g, '_').slice(0, 64) || 'unknown';
      calls.set(id, { id: keepsId ? id : `call_${digest(id).slice(0, 24)}`, name });
    }
  }
  return calls;
}

/** Only native items can give back a call that the provider ran. As a plain call it names a tool that the model lacks. */
function callsOf(message: Message): ToolCall[] {
  const made = toolCallsOf(message);
  return made.filter(({ metadata }) => metadata?.providerExecuted !== true);
}

function answersIn(messages: Message[]): string[] {
  return messages.flatMap((message) => (message.role === 'tool' ? message.toolCallId : []));
}

function roleOf(message: HistoryMessage): ItemRole {
  return message.role === 'tool' ? { answers: message.toolCallId } : { calls: callsOf(message).map(({ id }) => id) };
}

function isTopLevel({ subagentRunId }: Message): boolean {
  return subagentRunId === undefined;
}
