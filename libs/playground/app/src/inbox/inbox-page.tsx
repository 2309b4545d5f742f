import type { ApprovalAnswer, ApprovalView } from 'nestjs-agui/client';
import { useRef, useState, type ReactNode } from 'react';
import type { Inbox } from '../model/inbox.js';
import { useStore } from '../model/store.js';
import { ListProblems } from '../ui/list-problems.js';
import { Notice } from '../ui/notice.js';
import { ApprovalCard } from './approval-card.js';

/** It is read again only on request, so that no other call moves under a pointer that is about to approve. */
export function InboxPage({ inbox }: { inbox: Inbox }): ReactNode {
  const view = useStore(inbox.view);
  const { items, filter, hasMore, loaded } = view;
  const top = useRef<HTMLSelectElement>(null);
  const [receipt, setReceipt] = useState<string>();

  const decide = async ({ id, tool, requestedBy }: ApprovalView, answer: ApprovalAnswer): Promise<boolean> => {
    const isDone = await inbox.decide(id, answer);
    const verdict = answer.approved ? 'approved' : 'rejected';
    setReceipt(isDone ? `You ${verdict} ${tool ?? 'the request'} for ${requestedBy}.` : undefined);
    // The card may be gone, and what became of the decision is said at the top.
    top.current?.focus();
    return isDone;
  };
  return (
    <div className="inbox">
      <div className="column stack">
        <div className="buttons">
          <select
            ref={top}
            aria-label="Approvals to show"
            value={filter.status}
            onChange={({ target }) => void inbox.setFilter({ status: target.value as typeof filter.status })}
          >
            <option value="pending">Waiting</option>
            <option value="all">All</option>
          </select>
          <button type="button" onClick={() => void inbox.refresh()}>
            Refresh
          </button>
        </div>
        <ListProblems view={view} onDismiss={() => inbox.dismissRefusal()} />
        {receipt && <Notice icon="check" message={receipt} />}
        {items.map((approval) => (
          <ApprovalCard key={approval.id} approval={approval} onDecide={(answer) => decide(approval, answer)} />
        ))}
        {loaded && items.length === 0 && (
          <p className="empty">Nothing waits for you. Other users' calls appear here if they need one of your roles.</p>
        )}
        {hasMore && (
          <button type="button" className="quiet" onClick={() => void inbox.showMore()}>
            Show more
          </button>
        )}
      </div>
    </div>
  );
}
