import type { RunStatus } from 'nestjs-agui/client';
import type { ReactNode } from 'react';
import { theme } from '../model/settings.js';
import { useStore } from '../model/store.js';
import { INBOX_HASH, type Workspace } from '../model/workspace.js';
import { IconButton } from '../ui/buttons.js';
import { Icon } from '../ui/icon.js';
import { STATUS_LABELS } from '../ui/run-status.js';
import { ThreadNav } from './thread-nav.js';
import { useMedia } from './use-media.js';

interface SidebarProps {
  workspace: Workspace;
  onLeave: () => void;
  onSignOut: () => void;
}

export function Sidebar({ workspace, onLeave, onSignOut }: SidebarProps): ReactNode {
  const list = workspace.threads;
  const { search = '', status = '', archived } = useStore(list.view).filter;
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
      <InboxLink workspace={workspace} onOpen={onLeave} />
      <div className="filters" role="search">
        <input
          type="search"
          aria-label="Search threads"
          placeholder="Search"
          value={search}
          onChange={({ target }) => void list.setFilter({ search: target.value })}
        />
        <select
          aria-label="Thread status"
          value={status}
          onChange={({ target }) => void list.setFilter({ status: (target.value as RunStatus) || undefined })}
        >
          <option value="">All</option>
          {Object.entries(STATUS_LABELS).map(([value, label]) => (
            <option key={value} value={value}>
              {label}
            </option>
          ))}
        </select>
      </div>
      <ThreadNav workspace={workspace} onOpen={onLeave} />
      <footer>
        <IconButton
          icon="archive"
          label="Archived threads"
          aria-pressed={archived}
          onClick={() => void list.setFilter({ archived: !archived })}
        />
        <ThemeButton />
        <button type="button" className="quiet" onClick={onSignOut}>
          <Icon name="signOut" /> Sign out
        </button>
      </footer>
    </>
  );
}

function InboxLink({ workspace, onOpen }: { workspace: Workspace; onOpen: () => void }): ReactNode {
  const { items, hasMore } = useStore(workspace.inbox.view);
  const isOpen = useStore(workspace.showsInbox);
  const waiting = items.filter(({ status }) => status === 'pending').length;
  return (
    <a className="inbox-link" href={INBOX_HASH} aria-current={isOpen && 'page'} onClick={onOpen}>
      <Icon name="inbox" /> Approvals{' '}
      {waiting > 0 && <span className="badge">{hasMore ? `${waiting}+` : waiting}</span>}
    </a>
  );
}

function ThemeButton(): ReactNode {
  const system = useMedia('(prefers-color-scheme: dark)') ? 'dark' : 'light';
  const other = (useStore(theme) ?? system) === 'dark' ? 'light' : 'dark';
  // Choosing the system's theme goes back to following the system.
  const choose = (): void => theme.set(other === system ? null : other);
  return <IconButton icon={other === 'dark' ? 'moon' : 'sun'} label={`Switch to ${other} theme`} onClick={choose} />;
}
