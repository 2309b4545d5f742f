import type { ThreadSummary } from 'nestjs-agui/client';
import { useState, type KeyboardEvent, type ReactNode } from 'react';
import { formatWhen } from '../model/format.js';
import { conversationHash, type Workspace } from '../model/workspace.js';
import { IconButton } from '../ui/buttons.js';
import { useConversation } from '../ui/conversation-context.js';

interface ThreadRowProps {
  thread: ThreadSummary;
  workspace: Workspace;
  onOpen: () => void;
}

export function ThreadRow({ thread, workspace, onOpen }: ThreadRowProps): ReactNode {
  const { threadId, agent, archived, updatedAt } = thread;
  const title = thread.title || 'Untitled';
  const isOpen = useConversation().threadId === threadId;
  const [mode, setMode] = useState<'renaming' | 'deleting'>();

  const rename = ({ key, currentTarget }: KeyboardEvent<HTMLInputElement>): void => {
    const changed = currentTarget.value.trim();
    if (key === 'Enter' && changed) void workspace.threads.change(threadId, { title: changed });
    if (key === 'Enter' || key === 'Escape') setMode(undefined);
  };

  if (mode === 'renaming') {
    return (
      <li className="thread asking">
        <input
          aria-label="Thread title"
          autoFocus
          defaultValue={thread.title}
          onKeyDown={rename}
          onBlur={() => setMode(undefined)}
        />
      </li>
    );
  }
  if (mode === 'deleting') {
    return (
      <li className="thread asking">
        <span className="preview">Delete for good?</span>
        <button type="button" autoFocus onClick={() => setMode(undefined)}>
          Keep
        </button>
        <button type="button" className="danger" onClick={() => void workspace.deleteThread(threadId)}>
          Delete
        </button>
      </li>
    );
  }
  return (
    <li className="thread">
      <a href={conversationHash(agent, threadId)} aria-current={isOpen && 'page'} onClick={onOpen}>
        <span dir="auto">{title}</span>
        <small>
          {agent} · {formatWhen(updatedAt)}
        </small>
      </a>
      <div className="actions">
        <IconButton icon="edit" label={`Rename ${title}`} onClick={() => setMode('renaming')} />
        <IconButton
          icon="archive"
          label={`${archived ? 'Restore' : 'Archive'} ${title}`}
          onClick={() => void workspace.threads.change(threadId, { archived: !archived })}
        />
        <IconButton icon="trash" label={`Delete ${title}`} onClick={() => setMode('deleting')} />
      </div>
    </li>
  );
}
