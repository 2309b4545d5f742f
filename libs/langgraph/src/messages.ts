import type { ContentPart, Message, ToolMessage as AguiToolMessage } from '@ag-ui/core';
import { AIMessage, HumanMessage, ToolMessage, type BaseMessage, type ContentBlock } from '@langchain/core/messages';
import { convertMessage, documentName, type HistoryMessage, type MessageFormat } from '../../adapter/src/index.js';

function toBlock(part: ContentPart): ContentBlock.Standard {
  if (part.type === 'text') return { type: 'text', text: part.text };
  const { type, value, mimeType } = part.source;
  const source =
    type === 'data'
      ? { data: value, mimeType }
      : type === 'url'
        ? { url: value, mimeType }
        : { fileId: value, mimeType };
  if (part.type !== 'document') return { type: part.type, ...source } as ContentBlock.Standard;
  return { type: 'file', ...source, metadata: { filename: documentName(part) } } as ContentBlock.Standard;
}

/** `@langchain/openai` leaves a linked document out on Chat Completions. The model must at least know of it. */
function withLinkNamed(part: ContentPart): ContentPart[] {
  if (part.type !== 'document' || part.source.type !== 'url') return [part];
  return [
    { type: 'text', text: `[The document ${documentName(part)} is attached as a link: ${part.source.value}]` },
    part,
  ];
}

/** Text alone is one string, because LangChain's PII middleware reads no other content. */
function contentOf(content: string | ContentPart[]): { content: string } | { contentBlocks: ContentBlock.Standard[] } {
  if (typeof content === 'string') return { content };
  if (content.every((part) => part.type === 'text')) return { content: content.map(({ text }) => text).join('\n\n') };
  return { contentBlocks: content.flatMap(withLinkNamed).map(toBlock) };
}

/** The result of the newest call with that id. Some providers use an id again. */
export function resultIn(messages: Message[], toolCallId: string): AguiToolMessage | undefined {
  const newest = messages.findLast((message) =>
    message.role === 'tool'
      ? message.toolCallId === toolCallId
      : message.role === 'assistant' && message.toolCalls?.some(({ id }) => id === toolCallId),
  );
  return newest?.role === 'tool' ? newest : undefined;
}

const FORMAT: MessageFormat<BaseMessage> = {
  user: ({ id, content }) => [new HumanMessage({ id, ...contentOf(content) })],
  assistant({ content = '', toolCalls = [] }) {
    const calls = toolCalls.map(({ id, function: call }) => ({
      type: 'tool_call' as const,
      id,
      name: call.name,
      args: JSON.parse(call.arguments) as Record<string, unknown>,
    }));
    // No id: OpenAI's converter would present one that it once issued as a stored item.
    return [new AIMessage({ content, tool_calls: calls })];
  },
  tool: ({ id, toolCallId, toolName: name, content, error }) => [
    new ToolMessage({ id, name, tool_call_id: toolCallId, status: error ? 'error' : 'success', ...contentOf(content) }),
  ],
};

export const toLangChain = (message: HistoryMessage): BaseMessage[] => convertMessage(message, FORMAT);

export const toToolMessage = (result: AguiToolMessage, toolName: string): ToolMessage =>
  toLangChain({ ...result, toolName })[0] as ToolMessage;
