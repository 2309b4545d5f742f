import { aggregateTokenUsage, type TokenUsage } from '@ag-ui/client';
import type { RunSummary } from 'nestjs-agui/client';
import type { ReactNode } from 'react';
import { formatDuration, formatUsage, formatWhen } from '../model/format.js';
import { useStore } from '../model/store.js';
import { useConversation } from '../ui/conversation-context.js';
import { Disclosure } from '../ui/disclosure.js';
import { Fields } from '../ui/fields.js';
import { ProblemNotice } from '../ui/notice.js';
import { continuedText, queuedText, RunStatusTag, stoppedText } from '../ui/run-status.js';

export function RunsPanel(): ReactNode {
  const { runs, problem } = useStore(useConversation().runs.view);
  return (
    <section className="section">
      <h2>Runs and usage</h2>
      <p className="hint">
        {runs.length > 0 ? 'Every run of this thread, on all its branches.' : 'This thread has no runs yet.'}
      </p>
      {problem && <ProblemNotice problem={problem} />}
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
              {status === 'queued' && (
                <button type="button" onClick={() => void conversation.runs.stop(runId)}>
                  Cancel this run
                </button>
              )}
              {attempts > 0 && (
                <button type="button" onClick={() => void conversation.showBranch(runId)}>
                  Show the thread up to here
                </button>
              )}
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
      {attempts > 1 && <small>{continuedText(run)}</small>}
      {status === 'queued' && <small>It {queuedText(run)}</small>}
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
