import type { Message, UserMessage } from '@ag-ui/client';
import type { ConversationSnapshot, TurnView } from 'nestjs-agui/client';
import type { Cost, LiveTurn, StreamWatcher } from './stream-watcher.js';

/** A user message and everything that answers it. A thread that an agent opened starts with a turn without one. */
export interface Turn {
  id: string;
  question?: UserMessage;
  messages: Message[];
  /** What the server last said of it. */
  stored?: TurnView;
  live?: LiveTurn;
  cost?: Cost;
  /** The model gets none of the turns before this one. */
  startsHistory: boolean;
}

const OPENING_TURN = '';

function startsTurn(message: Message): message is UserMessage {
  return message.role === 'user' && !message.subagentRunId;
}

/** Returns the objects of `previous` for turns that have not changed, so that React can skip them. */
export function groupTurns(
  { messages, historyStartsAt }: ConversationSnapshot,
  { turns: views, live, costs }: StreamWatcher,
  previous: Turn[],
): Turn[] {
  const viewOf = new Map(views.map((view) => [view.messageId ?? OPENING_TURN, view]));
  const turns: Turn[] = [];
  const start = (question?: UserMessage): void => {
    const id = question?.id ?? OPENING_TURN;
    const stored = viewOf.get(id);
    const cost = stored && costs.get(stored.runId);
    turns.push({ id, question, messages: [], stored, cost, startsHistory: id === historyStartsAt });
  };
  for (const message of messages) {
    if (startsTurn(message)) start(message);
    else {
      if (turns.length === 0) start();
      turns.at(-1)!.messages.push(message);
    }
  }
  const newest = turns.at(-1);
  if (newest && live) Object.assign(newest, { live }, live.isNewVersion && { stored: undefined, cost: undefined });
  return turns.map((turn, index) => (previous[index] && isSameTurn(previous[index], turn) ? previous[index] : turn));
}

function isSameTurn(a: Turn, b: Turn): boolean {
  return (
    (['question', 'stored', 'live', 'cost', 'startsHistory'] as const).every((key) => a[key] === b[key]) &&
    a.messages.length === b.messages.length &&
    a.messages.every((message, index) => message === b.messages[index])
  );
}
