import type { Message, ToolCall, ToolMessage } from '@ag-ui/core';
import { usableArguments } from '../../adapter/history.js';
import { parseItems } from '../../adapter/native-items.js';
import type { HistoryEntry, HistoryMessage } from '../../interfaces/adapter.js';
import { placeResults } from '../../protocol/transcript.js';
import { withoutRefusedAttachments } from './refused-attachments.js';
import type { Segment } from '../../history/thread-tree.js';

/** A run's native column. */
export interface NativeOutput {
  /** Results of calls that the module ran before the adapter started, as the model saw them. */
  results?: ToolMessage[];
  items: unknown[];
}

interface Draft {
  messages: Message[];
  items?: unknown[];
  /** Results that came in later runs. */
  late: ToolMessage[];
  aliases: Record<string, string>;
}

/** The branch as a model should see it. `added` is the new run's input, and the results that it has so far. */
export function modelHistory(
  branch: Segment[],
  added: Message[],
  reader: { agent: string; framework: string | undefined },
): HistoryEntry[] {
  const drafts: Draft[] = [];
  const draftOfCall = new Map<string, Draft>();
  const names = new Map<string, string>();

  const add = (messages: Message[], items?: unknown[], aliases: Record<string, string> = {}): void => {
    const draft: Draft = { messages: [], items, late: [], aliases };
    for (const message of messages) {
      if (message.subagentRunId !== undefined) continue;
      const earlier = message.role === 'tool' && !items ? draftOfCall.get(message.toolCallId) : undefined;
      if (earlier) earlier.late.push(message as ToolMessage);
      else draft.messages.push(message);
      if (message.role !== 'assistant') continue;
      for (const call of message.toolCalls ?? []) {
        draftOfCall.set(call.id, draft);
        if (!isProviderRun(call)) names.set(call.id, call.function.name);
      }
    }
    drafts.push(draft);
  };

  for (const { run, messages, whole } of withoutRefusedAttachments(branch, added)) {
    // Another agent's native items may be of a provider or a graph that this one cannot read.
    if (!whole || !run.native || run.agent !== reader.agent || run.output?.framework !== reader.framework) {
      add(messages);
      continue;
    }
    const { results = [], items } = parseItems(run.native) as NativeOutput;
    const isSettled = (message: Message): boolean =>
      message.role === 'tool' && results.some(({ toolCallId }) => toolCallId === message.toolCallId);
    add([...run.input.messages, ...results]);
    add(
      run.output!.messages.filter((message) => !isSettled(message)),
      items,
      run.output!.aliases,
    );
  }
  add(added);

  return drafts.flatMap(({ messages, items, late, aliases }): HistoryEntry[] => {
    const visible = (list: Message[]): HistoryMessage[] => list.flatMap((message) => forModel(message, names, aliases));
    const entries = items
      ? [{ messages: visible(messages), items }, { messages: visible(late) }]
      : [{ messages: visible(late.length ? placeResults([...messages, ...late]) : messages) }];
    return entries.filter((entry) => 'items' in entry || entry.messages.length > 0);
  });
}

function forModel(message: Message, names: Map<string, string>, aliases: Record<string, string>): HistoryMessage[] {
  const sourceId = (id: string): string => (Object.hasOwn(aliases, id) ? aliases[id] : id);
  switch (message.role) {
    case 'user':
    case 'reasoning':
      return [message];
    case 'tool': {
      const toolName = names.get(message.toolCallId);
      return toolName === undefined ? [] : [{ ...message, toolCallId: sourceId(message.toolCallId), toolName }];
    }
    case 'assistant': {
      const { toolCalls: made = [], ...rest } = message;
      const toolCalls = made
        .filter((call) => !isProviderRun(call))
        .map((call) => ({
          ...call,
          id: sourceId(call.id),
          function: { ...call.function, arguments: usableArguments(call.function.arguments) },
        }));
      if (toolCalls.length > 0) return [{ ...rest, toolCalls }];
      return message.content ? [rest] : [];
    }
    default:
      return [];
  }
}

/** Only native items can give such a call back. As a plain call it names a tool that the model does not have. */
function isProviderRun(call: ToolCall): boolean {
  return call.metadata?.providerExecuted === true;
}
