import { contentToText, type Message } from '@ag-ui/client';
import type { MessageStatus, ThreadMessageLike } from '@assistant-ui/react';
import type { ConversationSnapshot, TurnView } from 'nestjs-agui/client';

type Part = Exclude<ThreadMessageLike['content'], string>[number];

/** Each turn becomes the user's message and one answer, which exists even if the turn failed before its first word. */
export function toThreadMessages(snapshot: ConversationSnapshot): ThreadMessageLike[] {
  const { messages } = snapshot;
  const turns = new Map(snapshot.turns.map((turn) => [turn.messageId, turn]));
  const calls = new Map(snapshot.calls.map((call) => [call.toolCallId, call]));
  const results = new Map(messages.flatMap((each) => (each.role === 'tool' ? [[each.toolCallId, each]] : [])));

  function partsOf(message: Message): Part[] {
    // A subagent speaks to the agent, which has its answer as the result of a call.
    if (message.subagentRunId) return [];
    if (message.role === 'reasoning') return [{ type: 'reasoning', text: message.content }];
    if (message.role === 'activity') return [{ type: 'data', name: message.activityType, data: message.content }];
    if (message.role !== 'assistant') return [];
    const toolCalls = (message.toolCalls ?? []).map(({ id, function: call }): Part => {
      const result = results.get(id);
      return {
        type: 'tool-call',
        toolCallId: id,
        toolName: call.name,
        argsText: call.arguments,
        result: result && contentToText(result.content),
        artifact: { status: result ? (result.metadata?.callStatus ?? 'done') : 'pending', ...calls.get(id) },
      };
    });
    return [{ type: 'text', text: message.content ?? '' }, ...toolCalls];
  }

  return splitIntoTurns(messages).flatMap(([first, ...rest], index, all): ThreadMessageLike[] => {
    const turn = turns.get(first.id);
    const answer: ThreadMessageLike = {
      id: `${first.id}-answer`,
      role: 'assistant',
      content: [first, ...rest].flatMap(partsOf),
      status: statusOf(turn, index === all.length - 1, snapshot),
      metadata: { custom: { branches: turn?.branches } },
    };
    return first.role === 'user'
      ? [{ id: first.id, role: 'user', content: contentToText(first.content) }, answer]
      : [answer];
  });
}

function splitIntoTurns(messages: Message[]): Message[][] {
  const turns: Message[][] = [];
  for (const message of messages) {
    if (message.role === 'user' || !turns.length) turns.push([]);
    turns.at(-1)!.push(message);
  }
  return turns;
}

function statusOf(turn: TurnView | undefined, isLast: boolean, { status, error }: ConversationSnapshot): MessageStatus {
  if (isLast && status === 'running') return { type: 'running' };
  if (turn?.error) return { type: 'incomplete', reason: 'error', error: turn.error.message };
  if (turn?.status === 'cancelled') return { type: 'incomplete', reason: 'cancelled' };
  const isCutOff = isLast && error && (!turn || turn.status === 'running');
  return isCutOff ? { type: 'incomplete', reason: 'other' } : { type: 'complete', reason: 'stop' };
}
