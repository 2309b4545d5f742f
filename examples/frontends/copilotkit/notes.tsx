import type { CopilotKitProviderProps, Message } from '@copilotkit/react-core/v2';
import { Truck } from 'lucide-react';
import type { ConversationSnapshot, RunStatus, TurnView } from 'nestjs-agui/client';
import type { ReactElement } from 'react';
import { z } from 'zod';
import { useChat } from '../common/use-open-chat';
import { withoutSubagents } from './without-subagents';

const ending = z.object({ messageId: z.string(), status: z.string(), text: z.string() });
const tracking = z.object({ orderId: z.string(), status: z.string() });

const ENDINGS: Partial<Record<RunStatus, string>> = {
  cancelled: 'Stopped',
  // The page no longer follows this run.
  running: 'The connection was lost before this answer ended.',
};

export const activityRenderers: CopilotKitProviderProps['renderActivityMessages'] = [
  { activityType: 'ending', content: ending, render: Ending },
  { activityType: 'tracking', content: tracking, render: Tracking },
];

/** The messages to show. CopilotKit has no place for how a turn ended, so that becomes an activity behind the turn. */
export function withNotes({ messages, turns, status }: ConversationSnapshot): Message[] {
  const turnOf = new Map(turns.map((turn) => [turn.messageId, turn]));
  const shown: Message[] = [];
  let turn: TurnView | undefined;
  for (const message of withoutSubagents(messages)) {
    if (message.role === 'user') {
      shown.push(...endingOf(turn));
      turn = turnOf.get(message.id);
    }
    shown.push(message);
  }
  return status === 'running' ? shown : [...shown, ...endingOf(turn)];
}

function endingOf(turn: TurnView | undefined): Message[] {
  const text = turn && (turn.error?.message ?? ENDINGS[turn.status]);
  if (!text) return [];
  const content = { messageId: turn.messageId, status: turn.status, text };
  return [{ id: `ending-${turn.messageId}`, role: 'activity', activityType: 'ending', content }];
}

function Ending({ content: { messageId, status, text } }: { content: z.infer<typeof ending> }): ReactElement {
  const { conversation } = useChat();
  return (
    <div className={`ending ${status === 'failed' ? 'notice' : 'hint'}`}>
      {text}
      {status !== 'running' && (
        <button className="button" onClick={() => void conversation.regenerate(messageId)}>
          Try again
        </button>
      )}
    </div>
  );
}

function Tracking({ content: { orderId, status } }: { content: z.infer<typeof tracking> }): ReactElement {
  return (
    <p className="badge">
      <Truck size={16} /> Order {orderId}: {status}
    </p>
  );
}
