import type { Decision } from 'nestjs-agui/client';
import type { ReactNode } from 'react';
import { formatWhen } from '../model/format.js';
import { Icon } from './icon.js';

const VERDICTS: Record<Decision['status'], string> = {
  pending: 'Waiting',
  approved: 'Approved',
  denied: 'Rejected',
  answered: 'Answered',
  cancelled: 'Withdrawn',
  expired: 'Expired',
  superseded: 'Replaced by an edit or a regeneration',
};

export function DecisionLine({
  decision: { status, decidedBy, decidedAt, reason },
}: {
  decision: Decision;
}): ReactNode {
  return (
    <p className="decision">
      <Icon name={status === 'approved' ? 'shield' : 'ban'} />
      <span>
        {VERDICTS[status]}
        {decidedBy && ` by ${decidedBy}`}
        {decidedAt && ` · ${formatWhen(decidedAt)}`}
        {reason && (
          <>
            {' · '}
            <q dir="auto">{reason}</q>
          </>
        )}
      </span>
    </p>
  );
}
