import type { CallStatus, CallView } from 'nestjs-agui/client';
import type { ReactElement } from 'react';

const CALL_STATUSES: Record<CallStatus, string> = {
  pending: 'waiting',
  done: 'done',
  failed: 'failed',
  not_run: 'not run',
  unknown: 'outcome unknown',
};

interface ToolCallCardProps {
  name: string;
  args: string;
  result?: string;
  /** What came of the call, once that is known. */
  call?: CallView;
}

export function ToolCallCard({ name, args, result, call }: ToolCallCardProps): ReactElement {
  const decision = call?.decision;
  return (
    <details className="tool-call" data-status={call?.status}>
      <summary>
        <code>{name}</code> <span>{call && CALL_STATUSES[call.status]}</span>
        {decision?.decidedBy && `, ${decision.status} by ${decision.decidedBy}`}
      </summary>
      <pre aria-label="Arguments">{args}</pre>
      {result !== undefined && <pre aria-label="Result">{result}</pre>}
    </details>
  );
}
