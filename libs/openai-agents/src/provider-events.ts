import type { TokenUsage } from '@ag-ui/core';
import { finishReason, mediaPart, type AgentWriter, type ModelCallEnd } from '../../adapter/src/index.js';
import { HostedCalls } from './hosted-calls.js';
import type { Annotation, ChatChunk, ProviderResponse, ResponsesEvent } from './wire.js';

/** The SDK normalises only text deltas. This reads the rest from the raw events of one response. */
export class ProviderEvents {
  readonly hosted: HostedCalls;
  /** What a failed response says of its failure. */
  error?: unknown;
  refused = false;
  private finish?: string;
  private usage: TokenUsage = {};
  private model?: string;
  /** Unknown for a model of the app's own, or one that wraps another framework's. */
  private provider?: string;
  /** By item id on Responses, by index on Chat Completions. */
  private readonly calls = new Map<string | number, { id: string; name: string }>();

  constructor(private readonly writer: AgentWriter) {
    this.hosted = new HostedCalls(writer);
  }

  read(source: unknown, event: unknown): void {
    if (source === 'openai-responses' || source === 'openai-chat-completions') this.provider = 'openai';
    if (source === 'openai-responses') this.readResponses(event as ResponsesEvent);
    else if (source === 'openai-chat-completions') this.readChat(event as ChatChunk);
  }

  /** `usage` is the SDK's count, which it gives only for a response that it takes as complete. */
  ending(usage?: TokenUsage): ModelCallEnd {
    const word = this.finish ?? (usage && 'completed');
    return {
      reason: finishReason(word),
      usage: { ...(usage ?? this.usage), provider: this.provider, model: this.model },
    };
  }

  private readResponses(event: ResponsesEvent): void {
    const { reply } = this.writer;
    switch (event.type) {
      case 'response.created':
        this.model = event.response.model;
        return;
      case 'response.completed':
      case 'response.incomplete':
      case 'response.failed':
        return this.readUnsuccessful(event.response);
      case 'error':
        this.error = event;
        return;
      case 'response.reasoning_summary_part.added':
        return reply.reason(event.summary_index > 0 ? '\n\n' : '');
      case 'response.reasoning_summary_text.delta':
      case 'response.reasoning_text.delta':
        return reply.reason(event.delta);
      case 'response.refusal.delta':
        return this.refuse(event.delta);
      case 'response.output_item.added': {
        const { type, id: itemId = '', call_id: id = '', name = '' } = event.item;
        if (type === 'message') reply.endMessages();
        if (type !== 'function_call') return;
        this.calls.set(itemId, { id, name });
        return reply.startCall(id, name);
      }
      case 'response.function_call_arguments.delta':
        return reply.addArguments(this.calls.get(event.item_id)?.id ?? '', event.delta);
      case 'response.output_text.annotation.added':
        return this.cite([event.annotation]);
      case 'response.output_item.done':
        for (const { annotations } of event.item.content ?? []) this.cite(annotations);
        return this.hosted.read(event.item);
    }
  }

  /** The SDK ends a successful response before its last raw event, which then is not read. */
  private readUnsuccessful({ error, incomplete_details: details, usage }: ProviderResponse): void {
    this.error = error ?? undefined;
    this.finish = details?.reason;
    this.usage = {
      inputTokens: usage?.input_tokens,
      outputTokens: usage?.output_tokens,
      totalTokens: usage?.total_tokens,
      cachedInputTokens: usage?.input_tokens_details?.cached_tokens,
      reasoningTokens: usage?.output_tokens_details?.reasoning_tokens,
    };
  }

  private readChat({ model, choices, usage, citations }: ChatChunk): void {
    const { reply } = this.writer;
    const { delta, finish_reason: finish } = choices?.[0] ?? {};
    this.model ||= model;
    // The SDK takes a Chat stream as complete even if this stays empty.
    this.finish = finish || this.finish || '';
    if (usage) {
      this.usage = {
        inputTokens: usage.prompt_tokens,
        outputTokens: usage.completion_tokens,
        totalTokens: usage.total_tokens,
        cachedInputTokens: usage.prompt_tokens_details?.cached_tokens,
        reasoningTokens: usage.completion_tokens_details?.reasoning_tokens,
      };
    }
    // Perplexity repeats its sources in every chunk.
    if (finish) this.cite(citations?.map((url) => ({ url })));
    if (!delta) return;
    reply.reason(delta.reasoning || delta.reasoning_content || delta.thinking || '');
    if (delta.refusal) this.refuse(delta.refusal);
    this.cite(delta.annotations?.map((each) => each.url_citation));
    for (const { image_url: image } of delta.images ?? []) reply.addFile({ ...mediaPart(image.url), type: 'image' });
    for (const { index = 0, id, function: fn } of delta.tool_calls ?? []) {
      const call = this.calls.get(index) ?? { id: '', name: '' };
      this.calls.set(index, call);
      call.id ||= id ?? '';
      call.name += fn?.name ?? '';
      // A name may come in pieces, and is whole once the arguments begin.
      if (!call.id || !fn?.arguments) continue;
      reply.startCall(call.id, call.name);
      reply.addArguments(call.id, fn.arguments);
    }
  }

  private refuse(delta: string): void {
    this.refused = true;
    this.writer.reply.say(delta);
  }

  private cite(annotations?: (Annotation | undefined)[]): void {
    for (const each of annotations ?? []) if (each) this.writer.reply.cite(each);
  }
}
