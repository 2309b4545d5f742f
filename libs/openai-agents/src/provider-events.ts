import type { ReplyWriter } from '../../adapter/src/index.js';

type ResponsesEvent =
  | { type: 'response.created'; response: { model?: string } }
  | { type: 'response.reasoning_summary_part.added'; summary_index: number }
  | { type: 'response.reasoning_summary_text.delta' | 'response.reasoning_text.delta'; delta: string }
  | { type: 'response.output_item.added'; item: { type: string; id: string; call_id: string; name: string } }
  | { type: 'response.function_call_arguments.delta'; item_id: string; delta: string };

interface ChatCallDelta {
  index: number;
  id?: string;
  function?: { name?: string; arguments?: string };
}

interface ChatChunk {
  model?: string;
  choices?: { delta?: { reasoning?: string; reasoning_content?: string; tool_calls?: ChatCallDelta[] } }[];
}

/** The SDK normalises only text deltas. This reads reasoning and arguments from one response's raw events. */
export class ProviderEvents {
  model?: string;
  /** By item id on Responses, by index on Chat Completions. */
  private readonly calls = new Map<string | number, { id: string; name: string }>();

  constructor(private readonly reply: ReplyWriter) {}

  read(source: unknown, event: unknown): void {
    if (source === 'openai-responses') this.readResponses(event as ResponsesEvent);
    else if (source === 'openai-chat-completions') this.readChat(event as ChatChunk);
  }

  private readResponses(event: ResponsesEvent): void {
    switch (event.type) {
      case 'response.created':
        this.model = event.response.model;
        return;
      case 'response.reasoning_summary_part.added':
        return this.reply.reason(event.summary_index > 0 ? '\n\n' : '');
      case 'response.reasoning_summary_text.delta':
      case 'response.reasoning_text.delta':
        return this.reply.reason(event.delta);
      case 'response.output_item.added': {
        const { type, id: itemId, call_id: id, name } = event.item;
        if (type !== 'function_call') return;
        this.calls.set(itemId, { id, name });
        return this.reply.startCall(id, name);
      }
      case 'response.function_call_arguments.delta':
        return this.reply.addArguments(this.calls.get(event.item_id)?.id ?? '', event.delta);
    }
  }

  private readChat({ model, choices }: ChatChunk): void {
    this.model ||= model;
    const delta = choices?.[0]?.delta;
    this.reply.reason(delta?.reasoning ?? delta?.reasoning_content ?? '');
    for (const { index, id, function: fn } of delta?.tool_calls ?? []) {
      const call = this.calls.get(index) ?? { id: '', name: '' };
      this.calls.set(index, call);
      call.id ||= id ?? '';
      call.name += fn?.name ?? '';
      // A name may come in pieces, and is whole once the arguments begin.
      if (!call.id || !fn?.arguments) continue;
      this.reply.startCall(call.id, call.name);
      this.reply.addArguments(call.id, fn.arguments);
    }
  }
}
