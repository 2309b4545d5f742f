import { aggregateTokenUsage } from '@ag-ui/client';
import { memo, type ReactNode } from 'react';
import { formatDuration, formatUsage } from '../model/format.js';
import { outline } from '../model/outline.js';
import type { Cost } from '../model/stream-watcher.js';
import type { Turn } from '../model/turns.js';
import { CopyButton, IconButton } from '../ui/buttons.js';
import { useConversation } from '../ui/conversation-context.js';
import { focusComposer } from './composer.js';
import { Continued, Ending } from './ending.js';
import { OutlineView } from './outline-view.js';
import { Question } from './question.js';
import { Versions } from './versions.js';

export const TurnView = memo(function TurnView({ turn, live }: { turn: Turn; live: boolean }): ReactNode {
  const conversation = useConversation();
  const { id, question, messages, stored, cost, startsHistory } = turn;
  const answerText = (): string =>
    messages.flatMap((m) => (m.role === 'assistant' && !m.subagentRunId && m.content) || []).join('\n\n');
  const regenerate = (): void => {
    focusComposer();
    void conversation.regenerate(question!);
  };

  return (
    <article className="turn" aria-busy={live}>
      {startsHistory && <p className="history-cut">The model is no longer given the turns above</p>}
      {question && <Question key={id} message={question} />}
      {stored?.branches && <Versions branches={stored.branches} />}
      <div className="answer">
        <OutlineView nodes={outline(turn, live)} live={live} />
        {stored && <Continued runId={stored.runId} />}
        {!live && <Ending turn={turn} />}
        <footer>
          {live ? (
            <span className="pulse" />
          ) : (
            <>
              <CopyButton label="Copy answer" text={answerText} />
              {question && <IconButton icon="retry" label="Regenerate" onClick={regenerate} />}
              {cost && <span className="cost">{costText(cost)}</span>}
            </>
          )}
        </footer>
      </div>
    </article>
  );
});

function costText({ ms, usage }: Cost): string {
  return [ms > 0 && formatDuration(ms), ...aggregateTokenUsage(usage).map(formatUsage)].filter(Boolean).join(' · ');
}
