import type { ModelMessage, ModelPrompt, ModelTool, PlannedReply, WireFormat } from '../model.js';
import { interleavedArguments } from '../plan.js';
import { requirePattern } from '../strictness.js';
import { attachmentsOf, textOf, type OpenAiContent } from './content.js';
import { openAiError, openAiErrors } from './errors.js';

interface ChatMessage {
  role: string;
  name?: string;
  content?: OpenAiContent;
  refusal?: string | null;
  tool_call_id?: string;
  tool_calls?: { id: string; function: { name: string; arguments: string } }[] | null;
}

interface ChatRequest {
  model: string;
  stream?: boolean;
  messages: ChatMessage[];
  tools?: { function: ModelTool }[];
}

const isInstruction = ({ role }: ChatMessage): boolean => role === 'system' || role === 'developer';

function toMessage({ role, content, tool_call_id: callId = '', tool_calls: calls }: ChatMessage): ModelMessage {
  const text = textOf(content);
  if (role === 'user') return { role, text, attachments: attachmentsOf(content) };
  if (role === 'tool') return { role, text, callId };
  if (role !== 'assistant') throw new Error(`The role ${role} is unknown.`);
  return { role, text, calls: (calls ?? []).map((call) => ({ id: call.id, ...call.function })), signatures: [] };
}

function checkMessage({ name, content, refusal, tool_calls: calls }: ChatMessage, index: number): void {
  const place = `messages[${index}]`;
  if (Array.isArray(content) && content.length === 0 && !calls) throw new Error(`${place}.content is an empty array.`);
  if (calls?.length === 0) throw new Error(`${place}.tool_calls is an empty array.`);
  if ((content ?? calls ?? refusal ?? null) === null) throw new Error(`${place} has no content.`);
  if (name !== undefined) requirePattern('message name', name, /^[^\s<|\\/>]+$/);
  for (const call of calls ?? []) {
    requirePattern('call id', call.id, /^.{0,40}$/);
    requirePattern('call name', call.function.name, /^[a-zA-Z0-9_-]+$/);
  }
}

const envelope = ({ id, model }: PlannedReply, object: string): object => ({
  id: `chatcmpl-${id}`,
  object,
  created: 1,
  model,
});
const frame = (reply: PlannedReply, fields: object): string =>
  `data: ${JSON.stringify({ ...envelope(reply, 'chat.completion.chunk'), ...fields })}\n\n`;
const deltaFrame = (reply: PlannedReply, delta: object, finish: string | null = null): string =>
  frame(reply, { choices: [{ index: 0, delta, finish_reason: finish }] });

// OpenAI sends no reasoning in this format. Compatible servers do, under one of these two names.
const reasoningFields = (text: string): object => ({ reasoning: text, reasoning_content: text });
const callFields = (id: string, name: string, json: string): object => ({
  id,
  type: 'function',
  function: { name, arguments: json },
});
const textField = ({ finish }: PlannedReply): string => (finish === 'refusal' ? 'refusal' : 'content');

/** OpenAI's search models send `annotations`. It has no images in this format; `images` is OpenRouter's field. */
const extraFields = ({ text, citations, image }: PlannedReply): object => ({
  ...(citations.length > 0 && {
    annotations: citations.map((citation) => ({
      type: 'url_citation',
      url_citation: { ...citation, start_index: 0, end_index: text.join('').length },
    })),
  }),
  ...(image && { images: [{ type: 'image_url', image_url: { url: `data:image/png;base64,${image}` } }] }),
});

function finishReason({ finish, calls }: PlannedReply): string {
  if (finish === 'length' || finish === 'content_filter') return finish;
  return calls.length > 0 ? 'tool_calls' : 'stop';
}

const usageOf = ({ usage }: PlannedReply): object => ({
  prompt_tokens: usage.input,
  completion_tokens: usage.output,
  total_tokens: usage.input + usage.output,
  prompt_tokens_details: { cached_tokens: usage.cached },
  completion_tokens_details: { reasoning_tokens: usage.reasoning },
});

export const openAiChat: WireFormat = {
  name: 'openai-chat',
  signatures: false,
  features: ['image'],
  errors: {
    ...openAiErrors,
    // As Azure OpenAI sends it.
    blockedPrompt: openAiError(
      400,
      null,
      'content_filter',
      "The response was filtered due to the prompt triggering Azure OpenAI's content management policy.",
    ),
  },
  matches: (url) => url.pathname.endsWith('/chat/completions'),

  parse(body): ModelPrompt {
    const { model, stream = false, messages, tools } = body as ChatRequest;
    return {
      model,
      stream,
      instructions: messages
        .filter(isInstruction)
        .map(({ content }) => textOf(content))
        .join('\n'),
      messages: messages.filter((message) => !isInstruction(message)).map(toMessage),
      tools: (tools ?? []).map((tool) => tool.function),
    };
  },

  check(body) {
    const { messages, tools } = body as ChatRequest;
    messages.forEach(checkMessage);
    for (const tool of tools ?? []) requirePattern('tool name', tool.function.name, /^[a-zA-Z0-9_-]{1,64}$/);
  },

  *content(reply) {
    yield deltaFrame(reply, { role: 'assistant', content: reply.finish === 'refusal' ? null : '' });
    for (const delta of reply.reasoning?.deltas ?? []) yield deltaFrame(reply, reasoningFields(delta));
    for (const delta of reply.text) yield deltaFrame(reply, { [textField(reply)]: delta });
    if (reply.citations.length > 0 || reply.image) yield deltaFrame(reply, extraFields(reply));
    for (const [index, { id, name }] of reply.calls.entries()) {
      yield deltaFrame(reply, { tool_calls: [{ index, ...callFields(id, name, '') }] });
    }
    for (const [index, delta] of interleavedArguments(reply)) {
      yield deltaFrame(reply, { tool_calls: [{ index, function: { arguments: delta } }] });
    }
  },

  *ending(reply) {
    yield deltaFrame(reply, {}, finishReason(reply));
    yield frame(reply, { choices: [], usage: usageOf(reply) });
    yield 'data: [DONE]\n\n';
  },

  failedEnding: (_reply, error) => [`data: ${JSON.stringify(error)}\n\n`],

  whole(reply) {
    const message = {
      role: 'assistant',
      content: null,
      [textField(reply)]: reply.text.join('') || null,
      ...extraFields(reply),
      ...(reply.reasoning && reasoningFields(reply.reasoning.deltas.join(''))),
      ...(reply.calls.length > 0 && {
        tool_calls: reply.calls.map((call) => callFields(call.id, call.name, call.arguments)),
      }),
    };
    const choices = [{ index: 0, message, finish_reason: finishReason(reply) }];
    return { ...envelope(reply, 'chat.completion'), choices, usage: usageOf(reply) };
  },
};
