import { aggregateTokenUsage, type TokenUsage } from '@ag-ui/client';
import type { RunSummary } from 'nestjs-agui/client';
import { useCallback, type ReactNode } from 'react';
import { formatDuration, formatUsage, formatWhen } from '../model/format.js';
import { useBusy, useConversation, useView } from '../ui/conversation-context.js';
import { Disclosure } from '../ui/disclosure.js';
import { Fields } from '../ui/fields.js';
import { ErrorNotice } from '../ui/notice.js';
import { RunStatusTag, stoppedText } from '../ui/run-status.js';
import { useLoaded } from '../ui/use-loaded.js';

export function RunsPanel(): ReactNode {
  const { client, threadId } = useConversation();
  const stored = useView(({ stored, phase }) => stored && phase !== 'gone');
  const busy = useBusy();
  // Each read of the thread makes a new list of calls.
  const lastRead = useView((view) => view.calls);
  const load = useCallback(
    async () => (stored ? client.listRuns(threadId) : []),
    [client, threadId, stored, busy, lastRead],
  );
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
      <ol className="runs">{runs.map((run, index) => <Run key={index} run={run} />).reverse()}</ol>
    </section>
  );
}

function Run({ run }: { run: RunSummary }): ReactNode {
  const conversation = useConversation();
  const { runId, previousRunId, agent, status, error, cancelReason, attempts, usage, startedAt, finishedAt } = run;
  const summary = (
    <>
      <RunStatusTag status={status} />
      <span className="preview">{agent}</span>
      <small>
        {formatWhen(startedAt)}
        {finishedAt && ` · ${formatDuration(Date.parse(finishedAt) - Date.parse(startedAt))}`}
      </small>
    </>
  );
  return (
    <li>
      <Disclosure className="run" summary={summary}>
        {() => (
          <>
            <Fields value={{ Run: runId, Follows: previousRunId ?? 'Nothing', Attempts: attempts }} />
            <div className="buttons">
              <button type="button" onClick={() => void conversation.showBranch(runId)}>
                Show the thread up to here
              </button>
            </div>
          </>
        )}
      </Disclosure>
      {error && (
        <p className="invalid">
          {error.message} <code>{error.code}</code>
        </p>
      )}
      {cancelReason && cancelReason !== 'stop' && <small>{stoppedText(cancelReason)}</small>}
      {attempts > 1 && <small>Continued after its server went away, in {attempts} attempts</small>}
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
