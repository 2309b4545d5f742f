import type { ReactNode } from 'react';
import { useStore } from '../model/store.js';
import { useConversation } from '../ui/conversation-context.js';
import { ErrorNotice, Notice } from '../ui/notice.js';
import { queuedText } from '../ui/run-status.js';
import { focusComposer } from './composer.js';

/** What the transcript lacks: the run that a worker takes next, or one that failed before it began. */
export function QueuedRuns(): ReactNode {
  const list = useConversation().runs;
  const { runs } = useStore(list.view);
  const [next, ...others] = runs.filter(({ status }) => status === 'queued');
  if (!next) {
    const { attempts, error, agent, finishedAt = '' } = runs.at(-1) ?? {};
    const isNewest = runs.every(({ startedAt }) => startedAt <= finishedAt);
    const hasFailed = attempts === 0 && error && isNewest;
    return hasFailed && <ErrorNotice message={`A queued run of ${agent} failed: ${error.message}`} code={error.code} />;
  }
  const cancel = (): void => {
    focusComposer();
    void list.stop(next.runId);
  };
  const rest = others.length > 0 ? `, with ${others.length} more behind it` : '';
  return (
    <Notice icon="clock" message={`A run of ${next.agent} ${queuedText(next)}${rest}.`}>
      <button type="button" className="link" onClick={cancel}>
        Cancel it
      </button>
    </Notice>
  );
}
