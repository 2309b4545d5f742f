import { LogOut } from 'lucide-react';
import type { ReactElement, ReactNode } from 'react';
import { signOut } from './session';

interface ThreadListBodyProps {
  /** Why the list may be out of date. */
  problem?: string;
  onReload: () => void;
  /** Present while the server has more threads. */
  onShowMore?: () => void;
  /** The rows. */
  children: ReactNode;
}

/** All of a sidebar below its New chat button. */
export function ThreadListBody({ problem, onReload, onShowMore, children }: ThreadListBodyProps): ReactElement {
  return (
    <>
      {problem && (
        <div className="notice" role="alert">
          {problem}
          <button className="button" onClick={onReload}>
            Reload the list
          </button>
        </div>
      )}
      <div className="thread-list-items">
        {children}
        {onShowMore && (
          <button className="button" onClick={onShowMore}>
            Show more
          </button>
        )}
      </div>
      <button className="button" onClick={signOut}>
        <LogOut size={18} /> Sign out
      </button>
    </>
  );
}
