import type { CancelReason, RunStatus, RunSummary } from 'nestjs-agui/client';
import type { ReactNode } from 'react';
import { formatMoment } from '../model/format.js';

export const STATUS_LABELS: Record<RunStatus, string> = {
  queued: 'Queued',
  running: 'Running',
  interrupted: 'Waiting',
  completed: 'Completed',
  cancelled: 'Stopped',
  failed: 'Failed',
};

const CANCEL_REASONS: Record<CancelReason, string> = {
  stop: 'Stopped',
  disconnect: 'Stopped, because its connection was closed',
  superseded: 'Stopped by a newer request',
  time_limit: 'Stopped at its time limit',
  shutdown: 'Stopped, because its server shut down',
};

export function RunStatusTag({ status }: { status: RunStatus }): ReactNode {
  return <span className={`tag tag-${status}`}>{STATUS_LABELS[status]}</span>;
}

export function stoppedText(reason: CancelReason = 'stop'): string {
  return CANCEL_REASONS[reason];
}

export function queuedText({ dueAt }: RunSummary): string {
  return dueAt && Date.parse(dueAt) > Date.now() ? `waits until ${formatMoment(dueAt)}` : 'waits for a worker';
}

export function continuedText({ attempts }: RunSummary): string {
  return `Continued after its server went away (attempt ${attempts})`;
}
