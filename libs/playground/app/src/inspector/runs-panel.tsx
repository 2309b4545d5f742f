import { aggregateTokenUsage, type TokenUsage } from '@ag-ui/client';
import type { RunSummary } from 'nestjs-agui/client';
import { useCallback, type ReactNode } from 'react';
import { formatDuration, formatUsage, formatWhen } from '../model/format.js';
import { useBusy, useConversation, useView } from '../ui/conversation-context.js';
import { ErrorNotice } from '../ui/notice.js';
import { useLoaded } from '../ui/use-loaded.js';

export function RunsPanel(): ReactNode {
  const { client, threadId } = useConversation();
  const stored = useView((view) => view.stored);
  const busy = useBusy();
  const load = useCallback(async () => (stored ? client.listRuns(threadId) : []), [client, threadId, stored, busy]);
  const { value: runs = [], problem } = useLoaded(load);

  return (
    <section className="section">
      <h2>Runs and usage</h2>
      <p className="hint">
        {runs.length > 0 ? 'Every run of this thread, on all its branches.' : 'This thread has no runs yet.'}
      </p>
      {problem && <ErrorNotice message={problem} />}
      <div className="total">
        <Usage label="Total" usage={aggregateTokenUsage(runs.flatMap(({ usage }) => usage))} />
      </div>
      <ol className="runs">
        {runs
          .toSorted((a, b) => b.startedAt.localeCompare(a.startedAt))
          .map((run, index) => (
            <Run key={index} run={run} />
          ))}
      </ol>
    </section>
  );
}

function Run({ run: { runId, agent, status, usage, startedAt, finishedAt } }: { run: RunSummary }): ReactNode {
  return (
    <li title={runId}>
      <div>
        <span className={`tag tag-${status}`}>{status}</span>
        <span className="preview">{agent}</span>
        <small>
          {formatWhen(startedAt)}
          {finishedAt && ` · ${formatDuration(Date.parse(finishedAt) - Date.parse(startedAt))}`}
        </small>
      </div>
      <Usage usage={usage} />
    </li>
  );
}

function Usage({ label, usage }: { label?: string; usage: TokenUsage[] }): ReactNode {
  return usage.map((entry, index) => (
    <p key={index}>
      {label && <b>{label} </b>}
      <small>{formatUsage(entry)}</small>
    </p>
  ));
}
