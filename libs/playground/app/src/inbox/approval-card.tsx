import type { ApprovalAnswer, ApprovalView, CallStatus } from 'nestjs-agui/client';
import type { ReactNode } from 'react';
import { ApprovalForm } from '../forms/approval-form.js';
import { formatWhen } from '../model/format.js';
import { DecisionLine } from '../ui/decision-line.js';
import { Fields } from '../ui/fields.js';

interface ApprovalCardProps {
  approval: ApprovalView;
  onDecide: (answer: ApprovalAnswer) => Promise<boolean>;
}

const OUTCOMES: Record<CallStatus, string> = {
  pending: 'Not finished yet',
  done: 'Ran',
  failed: 'Failed',
  not_run: 'Did not run',
  unknown: 'Outcome unknown',
};

export function ApprovalCard({ approval, onDecide }: ApprovalCardProps): ReactNode {
  const { id, agent, tool, args, editedArgs, parameters, requestedBy, createdAt, status, outcome } = approval;
  const origin = (
    <p className="hint">
      Asked by <b>{requestedBy || 'an erased user'}</b> through {agent} · {formatWhen(createdAt)}
    </p>
  );
  if (status === 'pending') {
    return (
      <ApprovalForm
        request={approval}
        draftName={`approval:${id}`}
        tool={tool}
        args={args}
        argsSchema={parameters}
        takesReason
        onDecide={onDecide}
      >
        {origin}
      </ApprovalForm>
    );
  }
  return (
    <article className="prompt settled">
      <header>
        <h2>
          <code>{tool ?? agent}</code>
        </h2>
        {editedArgs !== undefined && <span className="tag">edited</span>}
        {outcome && <span className="tag">{OUTCOMES[outcome]}</span>}
      </header>
      {origin}
      {(editedArgs ?? args) !== undefined && <Fields value={editedArgs ?? args} />}
      <DecisionLine decision={approval} />
    </article>
  );
}
