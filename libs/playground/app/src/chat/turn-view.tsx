import { memo, type ReactNode } from 'react';
import { outline } from '../model/outline.js';
import type { Turn } from '../model/turns.js';
import { CopyButton } from '../ui/buttons.js';
import { useConversation } from '../ui/conversation-context.js';
import { TurnCost } from './mark-view.js';
import { OutlineView } from './outline-view.js';
import { Question, RunButton } from './question.js';

export const TurnView = memo(function TurnView({ turn, live }: { turn: Turn; live: boolean }): ReactNode {
  const conversation = useConversation();
  const { question, messages, marks } = turn;
  const answerText = (): string =>
    messages.flatMap((m) => (m.role === 'assistant' && !m.subagentRunId && m.content) || []).join('\n\n');

  return (
    <article className="turn" aria-busy={live}>
      {question && <Question message={question} />}
      <div className="answer">
        <OutlineView nodes={outline(turn)} live={live} />
        <footer>
          {live ? (
            <span className="pulse" />
          ) : (
            <>
              <CopyButton label="Copy answer" text={answerText} />
              {question && (
                <RunButton icon="retry" label="Regenerate" onClick={() => void conversation.regenerate(question)} />
              )}
              <TurnCost marks={marks} />
            </>
          )}
        </footer>
      </div>
    </article>
  );
});
