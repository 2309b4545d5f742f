import type { AIMessage, BaseMessage } from '@langchain/core/messages';
import { adapterError } from '../../../adapter/src/index.js';
import { blocksOf, type Block } from './blocks.js';
import { repairReply } from './repair.js';

const MAX_PAUSES = 10;

export const isPaused = (reply: AIMessage | undefined): boolean =>
  reply?.response_metadata?.finish_reason === 'pause_turn';

const partsOf = (reply: AIMessage): Block[] =>
  typeof reply.content === 'string' ? [{ type: 'text', text: reply.content }] : blocksOf(reply);

/** Claude pauses a long run of its server tools, and goes on when it is sent its reply so far. LangChain stops there. */
export async function completePausedTurn<T extends { messages: BaseMessage[] }>(
  request: T,
  handler: (request: T) => Promise<AIMessage | { messages: [AIMessage] }>,
): Promise<unknown> {
  let response = await handler(request);
  for (let pauses = 1; isPaused(response as AIMessage); pauses++) {
    if (pauses > MAX_PAUSES) throw adapterError('max_turns', `Claude paused its turn ${pauses} times.`);
    const paused = response as AIMessage;
    response = await handler({ ...request, messages: [...request.messages, paused] });
    // A structured response comes with its messages.
    const rest = 'messages' in response ? response.messages[0] : response;
    rest.content = [...partsOf(paused), ...partsOf(rest)];
    repairReply(rest, isPaused(rest));
  }
  return response;
}
