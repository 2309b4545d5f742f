import { useCopilotKit, type Thread, type UseThreadsResult } from '@copilotkit/react-core/v2';
import { Pencil, Plus, Trash2 } from 'lucide-react';
import { useRef, useState, type ReactElement } from 'react';
import { flushSync } from 'react-dom';
import { IconButton } from '../common/icon-button';
import { ThreadListBody } from '../common/thread-list-body';
import { TitleInput } from '../common/title-input';

interface SidebarProps {
  list: UseThreadsResult;
  openId: string;
  goTo: (threadId?: string) => void;
}

/** CopilotKit's threads drawer asks for a licence, and `useThreads` does not. */
export function Sidebar({ list, openId, goTo }: SidebarProps): ReactElement {
  const isUnreached = useCopilotKit().copilotkit.runtimeConnectionStatus === 'error' && !list.threads.length;
  const newChat = useRef<HTMLButtonElement>(null);
  const [hasChangeFailed, setChangeFailed] = useState(false);
  const hasProblem = isUnreached || hasChangeFailed || list.error || list.fetchMoreError;

  function reload(): void {
    setChangeFailed(false);
    // A list that has never reached the runtime starts only with the page.
    if (isUnreached) location.reload();
    else list.refetchThreads();
  }

  async function succeeds(change: Promise<void>): Promise<boolean> {
    const [{ status }] = await Promise.allSettled([change]);
    setChangeFailed(status === 'rejected');
    // The list shows a new name at once, and keeps it even if the server refuses it.
    if (status === 'rejected') list.refetchThreads();
    return status === 'fulfilled';
  }

  async function remove({ id, name }: Thread): Promise<void> {
    if (!confirm(`Delete “${name ?? 'Untitled'}”?`)) return;
    newChat.current?.focus();
    if ((await succeeds(list.deleteThread(id))) && id === openId) goTo();
  }

  return (
    <div className="thread-list">
      <button ref={newChat} className="button" onClick={() => goTo()}>
        <Plus size={18} /> New chat
      </button>
      <ThreadListBody
        problem={hasProblem ? 'The list could not be updated.' : undefined}
        onReload={reload}
        onShowMore={list.hasMoreThreads ? list.fetchMoreThreads : undefined}
      >
        {list.threads.map((thread) => (
          <ThreadRow
            key={thread.id}
            name={thread.name ?? 'Untitled'}
            isOpen={thread.id === openId}
            onOpen={() => goTo(thread.id)}
            onRename={(name) => succeeds(list.renameThread(thread.id, name))}
            onDelete={() => void remove(thread)}
          />
        ))}
      </ThreadListBody>
    </div>
  );
}

interface ThreadRowProps {
  name: string;
  isOpen: boolean;
  onOpen: () => void;
  onRename: (name: string) => Promise<boolean>;
  onDelete: () => void;
}

function ThreadRow({ name, isOpen, onOpen, onRename, onDelete }: ThreadRowProps): ReactElement {
  const [isRenaming, setRenaming] = useState(false);
  const title = useRef<HTMLButtonElement>(null);

  function endRenaming(): void {
    flushSync(() => setRenaming(false));
    title.current?.focus();
  }

  if (isRenaming) return <TitleInput title={name} onRename={onRename} onEnd={endRenaming} />;
  return (
    <div className="thread-row" data-active={isOpen || undefined}>
      <button ref={title} className="thread-title" aria-current={isOpen} onClick={onOpen}>
        {name}
      </button>
      <IconButton label={`Rename ${name}`} icon={Pencil} onClick={() => setRenaming(true)} />
      <IconButton label={`Delete ${name}`} icon={Trash2} onClick={onDelete} />
    </div>
  );
}
