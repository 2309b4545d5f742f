import type { ModelMessage, ModelPrompt, ModelTool } from '../model.js';
import { requirePattern } from '../strictness.js';
import { attachmentsOf, textOf, type OpenAiContent } from './content.js';

type Item =
  | { type?: 'message'; role: string; content: OpenAiContent }
  | { type: 'reasoning'; id?: string; encrypted_content?: string | null }
  | { type: 'function_call'; call_id: string; name: string; arguments: string }
  | { type: 'function_call_output'; call_id: string; output: OpenAiContent };

interface ResponsesRequest {
  model: string;
  stream?: boolean;
  instructions?: string | null;
  input: string | Item[];
  tools?: (Partial<ModelTool> & { type: string })[];
  previous_response_id?: string | null;
}

/** The items of the provider's own tools. They are accepted, and not shown to the script. */
const BUILT_IN_ITEM = /_call$|_output$|^mcp_|^(compaction|program)$/;
const NAME = /^[a-zA-Z0-9_-]{1,128}$/;

const itemsOf = ({ input }: ResponsesRequest): Item[] =>
  typeof input === 'string' ? [{ role: 'user', content: input }] : input;

const isFromModel = (item: Item): boolean =>
  'role' in item ? item.role === 'assistant' : item.type !== 'function_call_output';

export function checkResponsesRequest(body: unknown): void {
  const request = body as ResponsesRequest;
  for (const { type, name = '' } of request.tools ?? []) {
    if (type === 'function') requirePattern('tool name', name, NAME);
  }
  const items = itemsOf(request);
  for (const [index, item] of items.entries()) {
    if (item.type === 'function_call') {
      requirePattern('call id', item.call_id, /^.{1,64}$/);
      requirePattern('call name', item.name, NAME);
    }
    const next = items.at(index + 1);
    if (item.type === 'reasoning' && item.id && !(next && isFromModel(next))) {
      throw new Error(`Item '${item.id}' of type 'reasoning' was provided without its required following item.`);
    }
  }
}

export function parseResponsesRequest(body: unknown): ModelPrompt {
  const request = body as ResponsesRequest;
  if (request.previous_response_id) throw new Error('This provider stores nothing: send the whole history.');
  const instructions = request.instructions ? [request.instructions] : [];
  const messages: ModelMessage[] = [];

  // The items of one model step make one assistant message.
  const step = (): Extract<ModelMessage, { role: 'assistant' }> => {
    const last = messages.at(-1);
    if (last?.role === 'assistant') return last;
    messages.push({ role: 'assistant', text: '', calls: [], signatures: [] });
    return step();
  };

  for (const item of itemsOf(request)) {
    switch (item.type) {
      case 'reasoning':
        if (item.encrypted_content) step().signatures.push(item.encrypted_content);
        break;
      case 'function_call':
        step().calls.push({ id: item.call_id, name: item.name, arguments: item.arguments });
        break;
      case 'function_call_output':
        messages.push({ role: 'tool', callId: item.call_id, text: textOf(item.output) });
        break;
      case 'message':
      case undefined: {
        const text = textOf(item.content);
        if (item.role === 'user') messages.push({ role: 'user', text, attachments: attachmentsOf(item.content) });
        else if (item.role === 'assistant') step().text += text;
        else instructions.push(text);
        break;
      }
      default: {
        const { type } = item as { type: string };
        if (BUILT_IN_ITEM.test(type)) break;
        throw new Error(`An item of type ${type} is unknown here. Send whole items, with store: false.`);
      }
    }
  }

  const tools = (request.tools ?? []).map(({ type, name = type, description, parameters }) => ({
    name,
    description,
    parameters,
  }));
  return {
    model: request.model,
    stream: request.stream ?? false,
    instructions: instructions.join('\n'),
    messages,
    tools,
  };
}
