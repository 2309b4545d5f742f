import type { ReactElement, ReactNode } from 'react';
import { describeError, isThreadGone } from './describe-error';
import { useChat } from './use-open-chat';

/** What went wrong and the way out of it, or else what the chat waits for. */
export function Notice({ children }: { children?: ReactNode }): ReactElement {
  const { conversation, snapshot, goTo } = useChat();
  const { error, status, reconnecting, queued } = snapshot;
  if (error) {
    const isGone = isThreadGone(error);
    return (
      <div className="notice" role="alert">
        {describeError(error)}
        <button className="button" onClick={isGone ? () => goTo() : () => void conversation.refresh()}>
          {isGone ? 'Start a new chat' : 'Reload the chat'}
        </button>
      </div>
    );
  }
  return (
    <p className="hint" role="status">
      {status === 'loading' && 'Loading…'}
      {reconnecting && 'The connection was lost. Reconnecting…'}
      {queued && status === 'idle' && 'A background run is waiting for its turn.'}
      {children}
    </p>
  );
}
