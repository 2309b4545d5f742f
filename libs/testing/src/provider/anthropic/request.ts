import type { ModelAttachment, ModelMessage, ModelPrompt } from '../model.js';

export interface Block {
  type: string;
  text?: string;
  signature?: string;
  /** Redacted thinking. */
  data?: string;
  id?: string;
  name?: string;
  input?: unknown;
  tool_use_id?: string;
  content?: unknown;
  source?: { type: string; media_type?: string; data?: string; url?: string; file_id?: string };
}

type Content = string | Block[] | undefined;

export interface AnthropicRequest {
  model: string;
  stream?: boolean;
  system?: Content;
  messages: { role: string; content: Content }[];
  tools?: { name?: string; type?: string; description?: string; input_schema?: unknown }[];
}

export function blocksOf(content: Content): Block[] {
  if (typeof content !== 'string') return content ?? [];
  return content ? [{ type: 'text', text: content }] : [];
}

const textOf = (content: Content, separator = ''): string =>
  blocksOf(content)
    .flatMap(({ text }) => text ?? [])
    .join(separator);

function attachmentOf({ type, source }: Block): ModelAttachment[] {
  if (!source || (type !== 'image' && type !== 'document')) return [];
  const data = source.type === 'text' ? Buffer.from(source.data ?? '').toString('base64') : source.data;
  return [{ kind: type, url: source.url ?? source.file_id ?? `data:${source.media_type};base64,${data}` }];
}

/** Anthropic reads neighbouring messages of one role as one turn. */
export function turnsOf({ messages }: AnthropicRequest): { role: string; blocks: Block[] }[] {
  const turns: { role: string; blocks: Block[] }[] = [];
  for (const { role, content } of messages.filter((message) => message.role !== 'system')) {
    if (turns.at(-1)?.role !== role) turns.push({ role, blocks: [] });
    turns.at(-1)!.blocks.push(...blocksOf(content));
  }
  return turns;
}

function toMessages({ role, blocks }: { role: string; blocks: Block[] }): ModelMessage[] {
  if (role === 'assistant') {
    const calls = blocks
      .filter(({ type }) => type === 'tool_use')
      .map(({ id = '', name = '', input }) => ({ id, name, arguments: JSON.stringify(input ?? null) }));
    const signatures = blocks.flatMap(({ type, signature, data }) =>
      type.endsWith('thinking') ? signature || data || [] : [],
    );
    return [{ role, text: textOf(blocks), calls, signatures }];
  }
  if (role !== 'user') throw new Error(`The role ${role} is unknown.`);
  // Clients merge the user's messages, so each text block is shown as a message, with the attachments beside it.
  const messages: ModelMessage[] = [];
  for (const block of blocks) {
    const last = messages.at(-1);
    if (block.type === 'tool_result') {
      messages.push({ role: 'tool', callId: block.tool_use_id ?? '', text: textOf(block.content as Content) });
    } else if (last?.role === 'user' && !(last.text && block.text)) {
      last.text += block.text ?? '';
      last.attachments.push(...attachmentOf(block));
    } else messages.push({ role, text: block.text ?? '', attachments: attachmentOf(block) });
  }
  return messages;
}

export function parseAnthropicRequest(body: unknown): ModelPrompt {
  const request = body as AnthropicRequest;
  const { model, stream = false, system, messages, tools = [] } = request;
  const laterInstructions = messages.filter(({ role }) => role === 'system').map(({ content }) => content);
  return {
    model,
    stream,
    instructions: textOf([system, ...laterInstructions].flatMap(blocksOf), '\n'),
    messages: turnsOf(request).flatMap(toMessages),
    tools: tools.map(({ type = '', name = type, description, input_schema: parameters }) => ({
      name,
      description,
      parameters,
    })),
  };
}
