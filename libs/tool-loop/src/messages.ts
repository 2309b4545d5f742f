import type { ContentPart } from '@ag-ui/core';
import { documentName, type HistoryMessage } from '../../../src/index.js';
import type { Pause } from './lane.js';
import type { LinkedAttachments } from './linked-attachments.js';
import { partsText } from './tool-results.js';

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
}

/** What a run keeps: the framework's messages, and the calls that it left paused. */
export type LoopItem = LoopMessage | Pause;

export function toLoopMessages(message: HistoryMessage, links: LinkedAttachments): LoopMessage[] {
  switch (message.role) {
    case 'user': {
      const { content } = message;
      return [
        { role: 'user', content: typeof content === 'string' ? content : content.map((p) => userPart(p, links)) },
      ];
    }
    case 'assistant': {
      const content: LoopPart[] = message.content ? [{ type: 'text', text: message.content }] : [];
      for (const { id, function: call } of message.toolCalls ?? []) {
        content.push({ type: 'tool-call', toolCallId: id, toolName: call.name, input: JSON.parse(call.arguments) });
      }
      return content.length > 0 ? [{ role: 'assistant', content }] : [];
    }
    case 'tool': {
      const { content, error } = message;
      const text = typeof content === 'string' ? content : partsText(content);
      return [resultMessage(message, text || (error ?? ''), Boolean(error))];
    }
    case 'reasoning':
      // Providers refuse reasoning that lacks its signature, which only native items hold.
      return [];
  }
}

function userPart(part: ContentPart, links: LinkedAttachments): LoopPart {
  if (part.type === 'text') return { type: 'text', text: part.text };
  const { source } = part;
  if (source.type !== 'data') return { type: 'text', text: links.note(part.type, source) };
  // Bytes, because both frameworks download a string that parses as a URL.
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

/** Puts each result right after its call, as providers demand: a resumed call ends after whatever was said meanwhile. */
export function pairResults(messages: LoopMessage[]): LoopMessage[] {
  const paired: LoopMessage[] = [];
  const unanswered = new Map<string | undefined, LoopPart[]>();
  for (const message of messages) {
    const parts = typeof message.content === 'string' ? [] : message.content;
    if (message.role === 'tool') {
      for (const part of parts) {
        unanswered.get(part.toolCallId)?.push(part);
        unanswered.delete(part.toolCallId);
      }
      continue;
    }
    const results: LoopPart[] = [];
    for (const part of parts) {
      if (part.type === 'tool-call' && !part.providerExecuted) unanswered.set(part.toolCallId, results);
    }
    paired.push(message, { role: 'tool', content: results });
  }
  return paired.filter((message) => message.role !== 'tool' || message.content.length > 0);
}
