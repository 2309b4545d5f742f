import { randomUUID } from 'node:crypto';
import { contentToText, EventType, type AgentCapabilities, type AGUIEvent } from '@ag-ui/core';
import { Injectable } from '@nestjs/common';
import { historyItems, parseArguments, type AdapterContext, type AguiAdapter, type HistoryMessage } from 'nestjs-agui';
import type OpenAI from 'openai';

type Item = OpenAI.ChatCompletionMessageParam;
type Call = OpenAI.ChatCompletionMessageFunctionToolCall;

/** What `create` returns: the whole of this tiny framework. */
export interface ChatAgent {
  client: OpenAI;
  model: string;
  instructions: string;
  tools: (OpenAI.FunctionDefinition & { execute(args: unknown): Promise<string> })[];
}

@Injectable()
export class ChatAdapter implements AguiAdapter<ChatAgent, Item> {
  readonly framework = 'chat';

  readonly capabilities: AgentCapabilities = {
    transport: { streaming: true },
    tools: { supported: true, parallelCalls: true, clientProvided: true },
    humanInTheLoop: { approvals: true },
    reasoning: { supported: false, encrypted: false },
    multiAgent: { handoffs: false, delegation: false },
    multimodal: { input: { image: false, pdf: false } },
    custom: { usage: true, streamedArguments: false, nativeApprovals: false, nestedApprovals: false },
  };

  async *stream(agent: ChatAgent, context: AdapterContext<Item>): AsyncIterable<AGUIEvent | string> {
    const messages: Item[] = [
      { role: 'system', content: agent.instructions },
      ...historyItems(context.history, toItems),
    ];
    for (let turn = 0; turn < 10; turn++) {
      const { content, calls } = yield* askModel(agent, messages, context);
      if (calls.length === 0) return;
      messages.push({ role: 'assistant', content, tool_calls: calls });
      for (const { id: toolCallId, function: fn } of calls) {
        yield { type: EventType.TOOL_CALL_START, toolCallId, toolCallName: fn.name };
        yield { type: EventType.TOOL_CALL_ARGS, toolCallId, delta: fn.arguments };
        yield { type: EventType.TOOL_CALL_END, toolCallId };
      }
      const results = await Promise.all(calls.map((call) => execute(agent, call, context)));
      for (const [index, { id }] of calls.entries()) {
        const result = results[index];
        if (result === undefined) continue;
        messages.push({ role: 'tool', tool_call_id: id, content: result });
        yield { type: EventType.TOOL_CALL_RESULT, messageId: randomUUID(), toolCallId: id, content: result };
      }
      if (results.includes(undefined)) return; // A deferred call: its result is in the history of a later run.
    }
    throw new Error('The model was still calling tools after 10 turns.');
  }
}

async function* askModel(
  { client, model, tools: own }: ChatAgent,
  messages: Item[],
  context: AdapterContext<Item>,
): AsyncGenerator<string, { content: string | null; calls: Call[] }> {
  const tools = [...own, ...context.tools].map(({ name, description, parameters }) => ({
    type: 'function' as const,
    function: { name, description, parameters },
  }));
  const request = { model, messages, tools, stream_options: { include_usage: true } };
  await context.beforeModelCall({ model, prompt: request });
  const stream = client.chat.completions.stream(request, { signal: context.run.signal });
  for await (const chunk of stream) yield chunk.choices[0]?.delta.content ?? '';
  const { choices, usage } = await stream.finalChatCompletion();
  if (usage) context.addUsage({ model, inputTokens: usage.prompt_tokens, outputTokens: usage.completion_tokens });
  return {
    content: choices[0].message.content,
    calls: choices[0].message.tool_calls?.filter((call) => call.type === 'function') ?? [],
  };
}

/** Returns nothing for a call that waits for the frontend or a person. */
async function execute(
  agent: ChatAgent,
  { id, function: fn }: Call,
  context: AdapterContext<Item>,
): Promise<string | undefined> {
  const own = agent.tools.find(({ name }) => name === fn.name);
  if (own) return own.execute(parseArguments(fn.arguments)).catch((error: unknown) => context.describeToolError(error));
  const outcome = await context.tools.find(({ name }) => name === fn.name)?.execute(fn.arguments, id);
  if (!outcome) return `There is no tool ${fn.name}.`;
  return outcome.status === 'deferred' ? undefined : outcome.content;
}

function toItems(message: HistoryMessage): Item[] {
  if (message.role === 'user') return [{ role: 'user', content: contentToText(message.content) }];
  if (message.role === 'tool')
    return [{ role: 'tool', tool_call_id: message.toolCallId, content: contentToText(message.content) }];
  if (message.role === 'reasoning') return [];
  return [{ role: 'assistant', content: message.content ?? null, tool_calls: message.toolCalls }];
}
