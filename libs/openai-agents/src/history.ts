import type { UserMessage } from '@ag-ui/core';
import type { AgentInputItem, protocol } from '@openai/agents';
import {
  convertMessage,
  documentName,
  historyItems,
  resultsAfterCalls,
  sourceUrl,
  uniqueCallIds,
  type HistoryEntry,
  type MessageFormat,
} from '../../adapter/src/index.js';
import { isUserItem } from './items.js';
import type { KeptItem, PausedCall } from './types.js';

type Part = Exclude<UserMessage['content'], string>[number];
type InputPart = protocol.InputText | protocol.InputImage | protocol.InputFile;

export interface History {
  input: AgentInputItem[];
  /** The agent that ended the newest complete run, and how long `input` was then. */
  lastAgent?: { name: string; at: number };
  /** The paused calls that still have no result. */
  paused: PausedCall[];
}

export function readHistory(entries: HistoryEntry<KeptItem>[]): History {
  const history: History = { input: [], paused: [] };
  for (const item of historyItems<KeptItem>(entries, (message) => convertMessage(message, FORMAT))) {
    if (item.type === 'agui_last_agent') history.lastAgent = { name: item.name, at: history.input.length };
    else if (item.type === 'agui_paused_call') history.paused = [...without(history.paused, item.call.callId), item];
    else history.input.push(item);
    if (item.type === 'function_call_result') history.paused = without(history.paused, item.callId);
  }
  return history;
}

/** The input as providers demand it: each result after its call, and no call id twice. */
export function inOrder(input: AgentInputItem[]): AgentInputItem[] {
  const ordered = resultsAfterCalls(input, (item) => {
    if (item.type === 'function_call_result') return { answers: item.callId };
    return { partOfReply: !isUserItem(item), calls: item.type === 'function_call' ? [item.callId] : [] };
  });
  // Of the calls that share an id, the SDK would keep only one.
  const uniqueId = uniqueCallIds();
  return ordered.map((item) => {
    if (item.type !== 'function_call' && item.type !== 'function_call_result') return item;
    return { ...item, callId: uniqueId(item.callId, item.type === 'function_call') };
  });
}

const without = (paused: PausedCall[], callId: string): PausedCall[] =>
  paused.filter(({ call }) => call.callId !== callId);

export function resultItem(
  { callId, name }: { callId: string; name: string },
  output: protocol.FunctionCallResultItem['output'],
): protocol.FunctionCallResultItem {
  return { type: 'function_call_result', callId, name, status: 'completed', output };
}

const FORMAT: MessageFormat<AgentInputItem> = {
  user: ({ content }) => [{ role: 'user', content: toInput(content) }],
  assistant({ content: text, toolCalls = [] }) {
    const calls = toolCalls.map(({ id, function: fn }) => ({ type: 'function_call' as const, callId: id, ...fn }));
    return text
      ? [{ role: 'assistant', status: 'completed', content: [{ type: 'output_text', text }] }, ...calls]
      : calls;
  },
  tool: ({ toolCallId: callId, toolName: name, content }) => [resultItem({ callId, name }, toInput(content))],
};

const toInput = (content: string | Part[]): string | InputPart[] =>
  typeof content === 'string' ? content : content.map(toInputPart);

function toInputPart(part: Part): InputPart {
  if (part.type === 'text') return { type: 'input_text', text: part.text };
  const { source } = part;
  const handle = source.type === 'file' ? { id: source.value } : undefined;
  if (part.type === 'image') return { type: 'input_image', image: handle ?? sourceUrl(source) };
  if (source.type !== 'data') return { type: 'input_file', file: handle ?? { url: source.value } };
  return { type: 'input_file', file: sourceUrl(source), filename: documentName(part) };
}
