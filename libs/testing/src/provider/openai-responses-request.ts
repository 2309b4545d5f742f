import type { ModelMessage, ModelPrompt, ModelTool } from './model.js';
import { attachmentsOf, textOf, type OpenAiContent } from './openai-content.js';

type Item =
  | { type?: 'message'; role: string; content: OpenAiContent }
  | { type: 'reasoning'; encrypted_content?: string | null }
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

export function parseResponsesRequest(body: unknown): ModelPrompt {
  const request = body as ResponsesRequest;
  if (request.previous_response_id) throw new Error('This provider stores nothing: send the whole history.');
  const items: Item[] = typeof request.input === 'string' ? [{ role: 'user', content: request.input }] : request.input;
  const instructions = request.instructions ? [request.instructions] : [];
  const messages: ModelMessage[] = [];

  // The items of one model step make one assistant message.
  const step = (): Extract<ModelMessage, { role: 'assistant' }> => {
    const last = messages.at(-1);
    if (last?.role === 'assistant') return last;
    messages.push({ role: 'assistant', text: '', calls: [], signatures: [] });
    return step();
  };

  for (const item of items) {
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
      default:
        throw new Error(
          `An item of type ${(item as { type: string }).type} is unknown here. Send whole items, with store: false.`,
        );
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
