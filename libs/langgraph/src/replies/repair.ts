import { AIMessage, type BaseMessage } from '@langchain/core/messages';
import { GEMINI_UNSIGNED, parseArguments, usableParts, type PartKind } from '../../../adapter/src/index.js';
import { RETURNED_RESULTS, STREAMED_SERVER_TOOLS } from '../internals.js';
import { blocksOf, outputOf, partsOf, type Block } from './blocks.js';

/** Some servers give a call's arguments only in their last event, and LangChain reads only the fragments. */
export function withArguments(reply: AIMessage): AIMessage {
  for (const call of reply.tool_calls ?? []) {
    const json = outputOf(reply).find(({ call_id: id }) => id === call.id)?.arguments;
    if (typeof json === 'string' && Object.keys(call.args).length === 0) call.args = parseArguments(json) ?? call.args;
  }
  return reply;
}

/** Takes out of Claude's reply what Claude would refuse in a history, such as a server tool's call without its result. */
export function repairReply(reply: AIMessage, paused: boolean): void {
  const blocks = blocksOf(reply);
  if (reply.response_metadata.model_provider !== 'anthropic' || blocks.length === 0) return;

  const answered = new Set(blocks.filter(({ type }) => RETURNED_RESULTS.test(type)).map((each) => each.tool_use_id));
  const isCall = ({ type }: Block): boolean => type === 'server_tool_use';
  const last = paused ? blocks.findLast(isCall) : undefined;
  // The result of a call that Claude makes beside the agent's own opens its next reply.
  const isRunning = (call: Block): boolean =>
    call === last || (Boolean(reply.tool_calls?.length) && STREAMED_SERVER_TOOLS.test(call.name ?? ''));
  const whole = blocks.filter((block) => {
    if (isCall(block)) return answered.has(block.id) || isRunning(block);
    return block.type === 'thinking' ? Boolean(block.signature) : block.type !== 'text' || block.text !== '';
  });
  // Only blank text is to go here: the reply's calls need not be among its blocks, so thinking may stand alone.
  reply.content = usableParts(whole, (block) => (block.type === 'text' ? kindOf(block) : 'content'));
}

/**
 * `@langchain/google` sends only the calls that are in a message's content, as those of Gemini's own replies are. This
 * adds the others, with the signature that Gemini accepts for a call that it did not make.
 */
export function spellOutCallsForGemini(prompt: BaseMessage[]): void {
  for (const message of prompt) {
    if (!AIMessage.isInstance(message) || typeof message.content !== 'string' || !message.tool_calls?.length) continue;
    const calls = message.tool_calls.map(({ id, name, args }) => ({
      type: 'functionCall',
      // The package sends no id that it has made up itself.
      functionCall: { name, args, ...(!id?.startsWith('lc-tool-call-') && { id }) },
      thoughtSignature: GEMINI_UNSIGNED,
    }));
    message.content = message.content ? [{ type: 'text', text: message.content }, ...calls] : calls;
  }
}

export function isBlank(reply: AIMessage): boolean {
  const { tool_outputs: hosted, refusal } = reply.additional_kwargs;
  if (reply.tool_calls?.length || hosted || refusal) return false;
  return usableParts(partsOf(reply), kindOf).length === 0;
}

function kindOf({ type, text = '', thought }: Block): PartKind {
  if (type === 'text' && !thought) return { text };
  return /text|thinking|reasoning|delta/.test(type) ? 'note' : 'content';
}
