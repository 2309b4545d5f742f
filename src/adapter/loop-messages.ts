import type { ContentPart, FileSource, UrlSource } from '@ag-ui/core';
import { toolResultText } from '../tools/tool-result.js';
import { documentName } from './document-name.js';
import {
  partsText,
  resultsAfterCalls,
  uniqueCallIds,
  usableParts,
  type ItemRole,
  type MessageFormat,
  type PartKind,
} from './history.js';
import { plainJson } from './native-items.js';

/** A part of an AI SDK `ModelMessage`. Fields that are not named here, such as signatures, pass through untouched. */
export interface LoopPart {
  type: string;
  toolCallId?: string;
  providerExecuted?: boolean;
  [field: string]: unknown;
}

export interface LoopMessage {
  role: 'system' | 'user' | 'assistant' | 'tool';
  content: string | LoopPart[];
  /** Of a user message, its id in the thread. */
  id?: string;
}

interface Links {
  note(kind: string, source: UrlSource | FileSource): string;
}

export function loopFormat(links: Links): MessageFormat<LoopMessage> {
  return {
    user: ({ id, content }) => [
      { id, role: 'user', content: typeof content === 'string' ? content : content.map((p) => userPart(p, links)) },
    ],
    assistant({ content: text, toolCalls = [] }) {
      const content: LoopPart[] = text ? [{ type: 'text', text }] : [];
      for (const { id, function: call } of toolCalls) {
        content.push({ type: 'tool-call', toolCallId: id, toolName: call.name, input: JSON.parse(call.arguments) });
      }
      return [{ role: 'assistant', content }];
    },
    tool: ({ content, error, ...call }) => [
      resultMessage(call, typeof content === 'string' ? content : partsText(content), Boolean(error)),
    ],
  };
}

function userPart(part: ContentPart, links: Links): LoopPart {
  if (part.type === 'text') return { type: 'text', text: part.text };
  const { source } = part;
  if (source.type !== 'data') return { type: 'text', text: links.note(part.type, source) };
  // Bytes, because the frameworks download a string that parses as a URL.
  const data = Buffer.from(source.value, 'base64');
  return {
    type: 'file',
    mediaType: source.mimeType,
    data,
    ...(part.type === 'document' && { filename: documentName(part) }),
  };
}

export function resultMessage(
  call: { toolCallId: string; toolName: string },
  text: string,
  failed: boolean,
): LoopMessage {
  const output = { type: failed ? 'error-text' : 'text', value: text };
  return {
    role: 'tool',
    content: [{ type: 'tool-result', toolCallId: call.toolCallId, toolName: call.toolName, output }],
  };
}

export function withoutParts(messages: LoopMessage[], unwanted: (part: LoopPart) => boolean): LoopMessage[] {
  return messages
    .map((m) => (typeof m.content === 'string' ? m : { ...m, content: m.content.filter((part) => !unwanted(part)) }))
    .filter((message) => message.content.length > 0);
}

export function withoutBlanks(messages: LoopMessage[]): LoopMessage[] {
  return messages.flatMap((message) => {
    const { role, content } = message;
    if (role !== 'assistant') return message;
    if (typeof content === 'string') return content.trim() ? message : [];
    const usable = usableParts(content, kindOf);
    return usable.length > 0 ? { ...message, content: usable } : [];
  });
}

function kindOf({ type, text, kind }: LoopPart): PartKind {
  if (type === 'text') return { text: text as string };
  // A `custom` part may be no more than a provider package's note about the reply.
  return type === 'reasoning' || kind === 'anthropic.message_start' ? 'note' : 'content';
}

export function withUniqueCallIds(messages: LoopMessage[]): LoopMessage[] {
  const uniqueId = uniqueCallIds();
  const rename = (part: LoopPart): LoopPart => {
    const given = part.toolCallId;
    const toolCallId = given && uniqueId(given, part.type === 'tool-call');
    return toolCallId === given ? part : { ...part, toolCallId };
  };
  return messages.map((m) => (typeof m.content === 'string' ? m : { ...m, content: m.content.map(rename) }));
}

export function mapTools<T>(
  tools: Record<string, T> | undefined,
  change: (tool: T, name: string) => T,
): Record<string, T> {
  return Object.fromEntries(Object.entries(tools ?? {}).map(([name, tool]) => [name, change(tool, name)]));
}

/**
 * A tool's output as it is, unless JSON would refuse it or lose its content, as of a cycle, a big integer or a map.
 * A tool with `toModelOutput` sees to that itself.
 */
export function readableOutput(tool: { toModelOutput?: unknown }, output: unknown): unknown {
  if (tool.toModelOutput || typeof output === 'string' || output === undefined) return output;
  const text = toolResultText(output);
  try {
    if (JSON.stringify(output) === text) return output;
  } catch {
    // The text stands in for it.
  }
  return /^[[{"]/.test(text) ? JSON.parse(text) : text;
}

/** The value inside a tool's output, as `toModelOutput` makes them. */
export function outputValue(output: { type: string; value?: unknown }): unknown {
  return output.type === 'content' ? partsText(output.value as LoopPart[]) : output.value;
}

/** The AI SDK refuses a history in which a tool's arguments or output hold a date or bytes. */
export function storable(message: LoopMessage): LoopMessage {
  if (typeof message.content === 'string') return message;
  const content = message.content.map((part) => (part.type.startsWith('tool-') ? (plainJson(part) as LoopPart) : part));
  return { ...message, content };
}

/** Puts each result right after its call, with the results of one step in one message. */
export function pairResults(messages: LoopMessage[]): LoopMessage[] {
  const single = messages.flatMap((message): LoopMessage[] =>
    message.role === 'tool' ? partsOf(message).map((part) => ({ role: 'tool', content: [part] })) : [message],
  );
  return resultsAfterCalls(single, roleOf, (results) => [{ role: 'tool', content: results.flatMap(partsOf) }]);
}

function roleOf(message: LoopMessage): ItemRole {
  const parts = partsOf(message);
  if (message.role === 'tool') return { answers: parts[0].toolCallId ?? '' };
  const calls = parts.filter((part) => part.type === 'tool-call' && !part.providerExecuted);
  return { calls: calls.map(({ toolCallId = '' }) => toolCallId) };
}

export function partsOf({ content }: LoopMessage): LoopPart[] {
  return typeof content === 'string' ? [] : content;
}
