import { requirePattern } from '../strictness.js';
import { blocksOf, turnsOf, type AnthropicRequest, type Block } from './request.js';

export function checkAnthropicRequest(body: unknown): void {
  const request = body as AnthropicRequest;
  const { system, messages, tools = [] } = request;
  for (const { name } of tools) {
    if (name !== undefined) requirePattern('tool name', name, /^[a-zA-Z0-9_-]{1,128}$/);
  }
  if (Array.isArray(system)) checkBlocks(system, 'system');
  for (const [index, { role, content }] of messages.entries()) {
    const blocks = blocksOf(content);
    if (blocks.length === 0 && !(role === 'assistant' && index === messages.length - 1)) {
      throw new Error(
        `messages.${index}: all messages must have non-empty content except for the optional final assistant message.`,
      );
    }
    checkBlocks(blocks, `messages.${index}`);
  }
  if (blocksOf(messages.at(-1)?.content).at(-1)?.type === 'thinking') {
    throw new Error('The final block in an assistant message cannot be `thinking`.');
  }
  openServerCalls(request);
}

function checkBlocks(blocks: Block[], place: string): void {
  for (const block of blocks) checkBlock(block, place);
  // White space beside other text is accepted: Claude itself writes such blocks between citations.
  const texts = blocks.filter(({ type }) => type === 'text');
  if (texts.length > 0 && texts.every(({ text }) => !text?.trim())) {
    throw new Error(`${place}: text content blocks must contain non-whitespace text.`);
  }
}

function checkBlock({ type, text, signature, id = '', content }: Block, place: string): void {
  if (type === 'text' && !text) throw new Error(`${place}: text content blocks must be non-empty.`);
  if (type === 'thinking' && !signature) throw new Error(`${place}: a thinking block has no signature.`);
  if (type === 'tool_use') requirePattern('call id', id, /^[a-zA-Z0-9_-]+$/);
  if (type === 'server_tool_use') requirePattern('server call id', id, /^srvtoolu_[a-zA-Z0-9_]+$/);
  if (type === 'tool_result' && Array.isArray(content)) checkBlocks(content as Block[], place);
}

/**
 * The provider's own calls that still wait for their results, as in a paused turn. It throws if the user has spoken
 * since such a call, or if a result has no call.
 */
export function openServerCalls(request: AnthropicRequest): Block[] {
  const open = new Map<string | undefined, Block>();
  for (const { role, blocks } of turnsOf(request)) {
    if (role === 'user' && open.size > 0 && blocks.some(({ type }) => type !== 'tool_result')) {
      const [{ name, id }] = open.values();
      throw new Error(`\`${name}\` tool use with id \`${id}\` was found without a corresponding result block.`);
    }
    for (const block of blocks) {
      if (block.type.endsWith('_tool_use')) open.set(block.id, block);
      if (block.type.endsWith('_tool_result') && !open.delete(block.tool_use_id)) {
        throw new Error(`The ${block.type} for ${block.tool_use_id} has no call.`);
      }
    }
  }
  return [...open.values()];
}
