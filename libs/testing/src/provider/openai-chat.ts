import type { ModelMessage, ModelPrompt, ModelTool, PlannedReply, WireFormat } from './model.js';
import { attachmentsOf, textOf, type OpenAiContent } from './openai-content.js';
import { interleavedArguments } from './plan.js';

interface ChatMessage {
  role: string;
  content?: OpenAiContent;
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
const finishReason = ({ calls }: PlannedReply): string => (calls.length > 0 ? 'tool_calls' : 'stop');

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

  *content(reply) {
    yield deltaFrame(reply, { role: 'assistant', content: '' });
    for (const delta of reply.reasoning?.deltas ?? []) yield deltaFrame(reply, reasoningFields(delta));
    for (const content of reply.text) yield deltaFrame(reply, { content });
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

  whole(reply) {
    const message = {
      role: 'assistant',
      content: reply.text.join('') || null,
      ...(reply.reasoning && reasoningFields(reply.reasoning.deltas.join(''))),
      ...(reply.calls.length > 0 && {
        tool_calls: reply.calls.map((call) => callFields(call.id, call.name, call.arguments)),
      }),
    };
    const choices = [{ index: 0, message, finish_reason: finishReason(reply) }];
    return { ...envelope(reply, 'chat.completion'), choices, usage: usageOf(reply) };
  },
};
