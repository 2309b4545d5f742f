import type { protocol } from '@openai/agents';
import { parseArguments } from '../../adapter/src/index.js';
import type { FunctionCall } from './types.js';
import type { ChatCallDelta, ChatChunk } from './wire.js';

interface Call {
  /** As the server sent them. */
  source: Pick<ChatCallDelta, 'index' | 'id'>;
  id: string;
  json: string;
  signature?: unknown;
}

/** Rewrites the chunks of one Chat Completions response from a compatible server's dialect into OpenAI's. */
export class ChatRepair {
  private readonly calls: Call[] = [];
  private reasoning = '';

  constructor(private readonly uniqueId: (id?: string) => string) {}

  repair({ choices }: ChatChunk): void {
    const delta = choices?.[0]?.delta;
    if (!delta) return;
    this.reasoning += delta.reasoning_content ?? '';
    if (Array.isArray(delta.content)) {
      const parts = delta.content;
      delta.thinking = joined(parts.flatMap(({ thinking }) => thinking ?? []));
      delta.content = joined(parts);
    }
    for (const part of delta.tool_calls ?? []) {
      const call = this.callOf(part);
      call.json += part.function?.arguments ?? '';
      call.signature ??= part.extra_content;
      Object.assign(part, { id: call.id, index: this.calls.indexOf(call) });
    }
  }

  /** Adds what the SDK drops, and DeepSeek, Kimi and Gemini demand back with a reply's calls. */
  complete(output: protocol.OutputModelItem[]): void {
    for (const [index, item] of output
      .filter((each): each is FunctionCall => each.type === 'function_call')
      .entries()) {
      const signature = this.calls.find(({ id }) => id === item.callId)?.signature;
      if (signature) item.providerData = { extra_content: signature };
      if (index === 0 && this.reasoning)
        item.providerData = { ...item.providerData, reasoning_content: this.reasoning };
    }
  }

  /** Some servers give every call the same index. A name then begins a new call, as its id or the last call's end shows. */
  private callOf({ index, id, function: fn }: ChatCallDelta): Call {
    const last = this.calls.findLast(({ source }) => source.index === index);
    const isNext = ({ source, json }: Call): boolean =>
      id && source.id ? id !== source.id : Boolean(json && parseArguments(json));
    if (last && !(fn?.name && isNext(last))) return last;
    const call = { source: { index, id }, id: this.uniqueId(id), json: '' };
    this.calls.push(call);
    return call;
  }
}

const joined = (parts: { text?: string }[]): string => parts.map(({ text }) => text ?? '').join('');
