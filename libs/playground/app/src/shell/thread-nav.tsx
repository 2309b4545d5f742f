import { useEffect, useRef, useState, type KeyboardEvent, type ReactNode } from 'react';
import { useStore } from '../model/store.js';
import type { Workspace } from '../model/workspace.js';
import { useConversation } from '../ui/conversation-context.js';
import { ListProblems } from '../ui/list-problems.js';
import { ThreadRow } from './thread-row.js';

/** The thread list is one stop for Tab. The arrow keys move within it. */
export function ThreadNav({ workspace, onOpen }: { workspace: Workspace; onOpen: () => void }): ReactNode {
  const view = useStore(workspace.threads.view);
  const { items: threads, hasMore, filter, loaded } = view;
  const openId = useConversation().threadId;
  const nav = useRef<HTMLElement>(null);
  const [focusedId, setFocusedId] = useState<string>();
  // An object, so that asking for the same row again is a change.
  const [wanted, setWanted] = useState<{ index: number }>();
  const indexOf = (id?: string): number => threads.findIndex(({ threadId }) => threadId === id);
  const tabStop = [indexOf(focusedId), indexOf(openId), 0].find((index) => index >= 0)!;

  // After the render, since the row may only just have come, or have taken the place of one that went.
  useEffect(() => {
    if (!wanted) return;
    const links = [...nav.current!.querySelectorAll('a')];
    (links[wanted.index] ?? links.at(-1) ?? nav.current!).focus();
  }, [wanted]);

  const move = (event: KeyboardEvent): void => {
    const index = { ArrowUp: Math.max(0, tabStop - 1), ArrowDown: tabStop + 1, Home: 0, End: Infinity }[event.key];
    if (index === undefined || event.target instanceof HTMLInputElement) return;
    event.preventDefault();
    setWanted({ index });
  };
  const showMore = async (): Promise<void> => {
    await workspace.threads.showMore();
    setWanted({ index: threads.length });
  };

  return (
    <nav ref={nav} aria-label="Thread list" tabIndex={-1}>
      <h2>{filter.archived ? 'Archived' : 'Threads'}</h2>
      <ListProblems view={view} onDismiss={() => workspace.threads.dismissRefusal()} />
      <ul onKeyDown={move}>
        {threads.map((thread, index) => (
          <ThreadRow
            key={thread.threadId}
            thread={thread}
            workspace={workspace}
            isTabStop={index === tabStop}
            onFocus={() => setFocusedId(thread.threadId)}
            onOpen={onOpen}
            onDone={() => setWanted({ index })}
          />
        ))}
      </ul>
      {loaded && threads.length === 0 && (
        <p className="hint">{filter.search || filter.status ? 'No thread matches.' : 'None yet.'}</p>
      )}
      {hasMore && (
        <button type="button" className="quiet" onClick={() => void showMore()}>
          Show more
        </button>
      )}
    </nav>
  );
}
