import type { RunSummary } from 'nestjs-agui/client';
import type { ReactNode } from 'react';
import { useStore } from '../model/store.js';
import { useConversation } from '../ui/conversation-context.js';
import { ErrorNotice, Notice } from '../ui/notice.js';
import { queuedText } from '../ui/run-status.js';
import { focusComposer } from './composer.js';

/** What the transcript lacks: a run that ended before it began, and the run that a worker takes next. */
export function QueuedRuns(): ReactNode {
  const { runs } = useStore(useConversation().runs.view);
  return (
    <>
      <EndedInQueue runs={runs} />
      <NextInQueue runs={runs} />
    </>
  );
}

/** The last run to end in the queue, until another is queued or begins. */
function EndedInQueue({ runs }: { runs: RunSummary[] }): ReactNode {
  const ended = runs.filter(({ attempts, finishedAt }) => attempts === 0 && finishedAt);
  const last = ended.toSorted((a, b) => Date.parse(a.finishedAt!) - Date.parse(b.finishedAt!)).at(-1);
  if (!last || runs.some(({ startedAt }) => startedAt > last.finishedAt!)) return null;
  const { agent, error } = last;
  return error ? (
    <ErrorNotice message={`A queued run of ${agent} failed: ${error.message}`} code={error.code} />
  ) : (
    <Notice icon="ban" message={`A queued run of ${agent} was stopped before it began.`} />
  );
}

function NextInQueue({ runs }: { runs: RunSummary[] }): ReactNode {
  const list = useConversation().runs;
  const [next, ...others] = runs.filter(({ status }) => status === 'queued');
  if (!next) return null;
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
