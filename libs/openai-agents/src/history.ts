import { contentHasMedia, contentToText, type UserMessage } from '@ag-ui/core';
import type { AgentInputItem, protocol } from '@openai/agents';
import { documentName, historyItems, sourceUrl, type HistoryEntry, type HistoryMessage } from '../../../src/index.js';
import type { KeptItem, PausedCall } from './types.js';

type Part = Exclude<UserMessage['content'], string>[number];
type InputPart = protocol.InputText | protocol.InputImage | protocol.InputFile;

export interface History {
  input: AgentInputItem[];
  lastAgent?: string;
  /** The paused calls that still have no result. */
  paused: PausedCall[];
}

export function readHistory(entries: HistoryEntry<KeptItem>[]): History {
  const history: History = { input: [], paused: [] };
  for (const item of historyItems<KeptItem>(entries, toItems)) {
    if (item.type === 'agui_last_agent') history.lastAgent = item.name;
    else if (item.type === 'agui_paused_call') history.paused = [...without(history.paused, item.call.callId), item];
    else if (item.type !== 'function_call_result') history.input.push(item);
    else {
      history.paused = without(history.paused, item.callId);
      addResult(history.input, item);
    }
  }
  return history;
}

/** A result belongs to its call's turn, also if the user wrote while the call was paused. */
export function addResult(input: AgentInputItem[], result: protocol.FunctionCallResultItem): void {
  let place = input.length;
  for (let index = place - 1; index >= 0; index--) {
    const item = input[index];
    if (item.type === 'function_call' && item.callId === result.callId) break;
    if ('role' in item && item.role === 'user') place = index;
  }
  input.splice(place, 0, result);
}

const without = (paused: PausedCall[], callId: string): PausedCall[] =>
  paused.filter(({ call }) => call.callId !== callId);

export function resultItem(
  { callId, name }: { callId: string; name: string },
  output: protocol.FunctionCallResultItem['output'],
): protocol.FunctionCallResultItem {
  return { type: 'function_call_result', callId, name, status: 'completed', output };
}

// Reasoning is left out: a provider takes it back only as its own item, which a stopped run does not have.
function toItems(message: HistoryMessage): AgentInputItem[] {
  switch (message.role) {
    case 'user': {
      const { content } = message;
      return [{ role: 'user', content: typeof content === 'string' ? content : content.map(toInputPart) }];
    }
    case 'assistant': {
      const { content: text, toolCalls = [] } = message;
      const calls = toolCalls.map(({ id, function: fn }): AgentInputItem => ({
        type: 'function_call',
        callId: id,
        ...fn,
      }));
      return text
        ? [{ role: 'assistant', status: 'completed', content: [{ type: 'output_text', text }] }, ...calls]
        : calls;
    }
    case 'tool': {
      const { content, toolCallId: callId, toolName: name } = message;
      const output =
        typeof content !== 'string' && contentHasMedia(content) ? content.map(toInputPart) : contentToText(content);
      return [resultItem({ callId, name }, output)];
    }
    case 'reasoning':
      return [];
  }
}

function toInputPart(part: Part): InputPart {
  if (part.type === 'text') return { type: 'input_text', text: part.text };
  const { source } = part;
  const handle = source.type === 'file' ? { id: source.value } : undefined;
  if (part.type === 'image') return { type: 'input_image', image: handle ?? sourceUrl(source) };
  if (source.type !== 'data') return { type: 'input_file', file: handle ?? { url: source.value } };
  return { type: 'input_file', file: sourceUrl(source), filename: documentName(part) };
}
