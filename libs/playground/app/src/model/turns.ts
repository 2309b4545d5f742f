import type { Message, UserMessage } from '@ag-ui/client';
import type { Mark } from './marks.js';

/** A user message and everything that answers it. A thread that an agent opened starts with a turn without one. */
export interface Turn {
  id: string;
  question?: UserMessage;
  messages: Message[];
  marks: Mark[];
}

const OPENING_TURN = '';

export function startsTurn(message: Message): message is UserMessage {
  return message.role === 'user' && !message.subagentRunId;
}

/** Returns the objects of `previous` for turns that have not changed, so that React can skip them. */
export function groupTurns(messages: Message[], marks: Mark[], previous: Turn[]): Turn[] {
  const turns: Turn[] = [];
  for (const message of messages) {
    if (startsTurn(message)) turns.push({ id: message.id, question: message, messages: [], marks: [] });
    else if (turns.length > 0) turns.at(-1)!.messages.push(message);
    else turns.push({ id: OPENING_TURN, messages: [message], marks: [] });
  }
  const byId = new Map(turns.map((turn) => [turn.id, turn]));
  for (const mark of marks) byId.get(mark.turnId ?? OPENING_TURN)?.marks.push(mark);
  return turns.map((turn, index) => (previous[index] && isSameTurn(previous[index], turn) ? previous[index] : turn));
}

function isSameTurn(a: Turn, b: Turn): boolean {
  return a.question === b.question && hasSameItems(a.messages, b.messages) && hasSameItems(a.marks, b.marks);
}

function hasSameItems<T>(a: T[], b: T[]): boolean {
  return a.length === b.length && a.every((item, index) => item === b[index]);
}
