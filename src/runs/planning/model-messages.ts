import type { AgentCapabilities, ContentPart, Message, ToolCall, UserMessage } from '@ag-ui/core';
import { usableArguments } from '../../adapter/history.js';
import type { HistoryMessage } from '../../interfaces/adapter.js';
import { readsAsText, takesKind } from '../../protocol/attachments.js';
import { fileName, fileText } from '../../protocol/text-files.js';

type Content = UserMessage['content'];

/** How a model knows a call. */
export interface ModelCall {
  id: string;
  name: string;
}

/** Release 0.1.0 stored a generated image as a tool's result: a PNG, JPEG or WebP in base64. */
const IMAGE_AS_TEXT = /(?:iVBORw0KGgo|\/9j\/4|UklGR)[\w+/=]{1000}[\w+/=]*/g;

const isBlank = (text: string | undefined): boolean => !text?.trim();

/** The message in a form that every provider accepts, or none. A call that is not in `calls` is left out. */
export function modelMessage(
  message: Message,
  calls: Map<string, ModelCall>,
  capabilities: AgentCapabilities,
): HistoryMessage[] {
  switch (message.role) {
    case 'user':
      // Leaving the message out could make the history begin with a reply.
      return [{ ...message, content: modelContent(message.content, capabilities) || '[Empty message]' }];
    case 'reasoning':
      return isBlank(message.content) && !message.encryptedValue ? [] : [message];
    case 'tool': {
      const call = calls.get(message.toolCallId);
      if (!call) return [];
      const { content: given } = message;
      const content = modelContent(
        typeof given === 'string' ? given.replace(IMAGE_AS_TEXT, '[image]') : given,
        capabilities,
      );
      return [{ ...message, content, toolCallId: call.id, toolName: call.name }];
    }
    case 'assistant': {
      const { toolCalls: made = [], content, ...rest } = message;
      const toolCalls = made.flatMap((call) => modelCall(call, calls.get(call.id)));
      if (isBlank(content)) return toolCalls.length > 0 ? [{ ...rest, toolCalls }] : [];
      return [{ ...rest, content, ...(toolCalls.length > 0 && { toolCalls }) }];
    }
    default:
      return [];
  }
}

/** Providers refuse reasoning that no reply follows. */
export function withoutLoneReasoning(messages: HistoryMessage[]): HistoryMessage[] {
  let beforeReply = false;
  const newestFirst = messages.toReversed().filter(({ role }) => {
    if (role !== 'reasoning') beforeReply = role === 'assistant';
    return role !== 'reasoning' || beforeReply;
  });
  return newestFirst.reverse();
}

function modelCall(call: ToolCall, known: ModelCall | undefined): ToolCall[] {
  if (!known) return [];
  return [
    { ...call, id: known.id, function: { name: known.name, arguments: usableArguments(call.function.arguments) } },
  ];
}

/** Without blank text. If nothing else is left, it is the empty string. */
function modelContent(content: Content, capabilities: AgentCapabilities): Content {
  if (typeof content === 'string') return isBlank(content) ? '' : content;
  const parts = content.filter((part) => part.type !== 'text' || !isBlank(part.text));
  return parts.length > 0 ? parts.map((part) => modelPart(part, capabilities)) : '';
}

function modelPart(part: ContentPart, capabilities: AgentCapabilities): ContentPart {
  if (part.type === 'text') return part;
  // Few providers take a text file as a file, and some frameworks drop one in silence.
  if (readsAsText(part, capabilities)) {
    const label = ['Attached file', fileName(part), `(${part.source.mimeType})`].filter(Boolean).join(' ');
    return { type: 'text', text: `[${label}]\n${fileText(part) ?? 'It cannot be read as text.'}\n[End of the file]` };
  }
  // Another agent of the thread may have taken it.
  if (takesKind(part, capabilities)) return part;
  return { type: 'text', text: `[Attached ${part.type}, left out: this agent does not take it]` };
}
