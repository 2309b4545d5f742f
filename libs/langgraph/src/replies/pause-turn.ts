import type { AIMessage, BaseMessage } from '@langchain/core/messages';
import { isPausedTurn, limitPauses } from '../../../adapter/src/index.js';
import { partsOf } from './blocks.js';
import { repairReply } from './repair.js';

export const isPaused = (reply: AIMessage | undefined): boolean =>
  isPausedTurn(reply?.response_metadata?.finish_reason);

/** Sends Claude its paused reply until the turn is complete. LangChain stops at the pause. */
export async function completePausedTurn<T extends { messages: BaseMessage[] }>(
  request: T,
  handler: (request: T) => Promise<AIMessage | { messages: [AIMessage] }>,
): Promise<unknown> {
  let response = await handler(request);
  for (let pauses = 1; isPaused(response as AIMessage); pauses++) {
    limitPauses(pauses);
    const paused = response as AIMessage;
    response = await handler({ ...request, messages: [...request.messages, paused] });
    // A structured response comes with its messages.
    const rest = 'messages' in response ? response.messages[0] : response;
    rest.content = [...partsOf(paused), ...partsOf(rest)];
    repairReply(rest, isPaused(rest));
  }
  return response;
}
