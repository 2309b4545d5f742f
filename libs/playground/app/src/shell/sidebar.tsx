import type { ReactNode } from 'react';
import { theme, token } from '../model/settings.js';
import { useStore } from '../model/store.js';
import type { Workspace } from '../model/workspace.js';
import { IconButton } from '../ui/buttons.js';
import { Icon } from '../ui/icon.js';
import { ErrorNotice } from '../ui/notice.js';
import { ThreadRow } from './thread-row.js';
import { useMedia } from './use-media.js';

export function Sidebar({ workspace, onLeave }: { workspace: Workspace; onLeave: () => void }): ReactNode {
  const list = workspace.threads;
  const { threads, nextCursor, archived, loaded, problem } = useStore(list.view);
  const startThread = (): void => {
    workspace.newThread();
    onLeave();
  };
  return (
    <>
      <header className="bar">
        <span className="logo">
          <Icon name="logo" />
        </span>
        <b className="preview">{document.title}</b>
        <IconButton className="drawer-only" icon="close" label="Close threads" onClick={onLeave} />
      </header>
      <button type="button" className="new-thread" onClick={startThread}>
        <Icon name="plus" /> New thread
      </button>
      <nav aria-label="Thread list">
        <h2>{archived ? 'Archived' : 'Threads'}</h2>
        {problem && <ErrorNotice message={problem} />}
        <ul>
          {threads.map((thread) => (
            <ThreadRow key={thread.threadId} thread={thread} workspace={workspace} onOpen={onLeave} />
          ))}
        </ul>
        {loaded && threads.length === 0 && <p className="hint">None yet.</p>}
        {nextCursor && (
          <button type="button" className="quiet" onClick={() => void list.loadMore()}>
            Show more
          </button>
        )}
      </nav>
      <footer>
        <IconButton
          icon="archive"
          label="Archived threads"
          aria-pressed={archived}
          onClick={() => void list.showArchived(!archived)}
        />
        <ThemeButton />
        <button type="button" className="quiet" onClick={() => token.set(null)}>
          <Icon name="signOut" /> Change token
        </button>
      </footer>
    </>
  );
}

function ThemeButton(): ReactNode {
  const system = useMedia('(prefers-color-scheme: dark)') ? 'dark' : 'light';
  const other = (useStore(theme) ?? system) === 'dark' ? 'light' : 'dark';
  // Choosing the system's theme goes back to following the system.
  const choose = (): void => theme.set(other === system ? null : other);
  return <IconButton icon={other === 'dark' ? 'moon' : 'sun'} label={`Switch to ${other} theme`} onClick={choose} />;
}
