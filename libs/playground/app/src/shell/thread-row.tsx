import type { ThreadSummary } from 'nestjs-agui/client';
import { useState, type ReactNode } from 'react';
import { formatWhen } from '../model/format.js';
import { useDraft } from '../model/saved.js';
import { conversationHash, type Workspace } from '../model/workspace.js';
import { IconButton } from '../ui/buttons.js';
import { useConversation } from '../ui/conversation-context.js';
import { Form, onEscape } from '../ui/form.js';
import { STATUS_LABELS } from '../ui/run-status.js';

interface ThreadRowProps {
  thread: ThreadSummary;
  workspace: Workspace;
  isTabStop: boolean;
  onFocus: () => void;
  onOpen: () => void;
  /** The control that had the focus has gone, and perhaps the row with it. */
  onDone: () => void;
}

export function ThreadRow({ thread, workspace, isTabStop, onFocus, onOpen, onDone }: ThreadRowProps): ReactNode {
  const { threadId, agent, archived, status, updatedAt } = thread;
  const title = thread.title || 'Untitled';
  const isOpen = useConversation().threadId === threadId;
  const [newTitle, setNewTitle] = useDraft<string>(`title:${threadId}`);
  const [deleting, setDeleting] = useState(false);
  const tabIndex = isTabStop ? 0 : -1;

  const close = (): void => {
    setNewTitle(undefined);
    setDeleting(false);
    onDone();
  };
  const closeAfter = (request: Promise<boolean>): void => void request.then((isDone) => isDone && close());

  if (newTitle !== undefined) {
    return (
      <li className="thread asking" onFocus={onFocus} onKeyDown={onEscape(close)}>
        <Form onSubmit={() => closeAfter(workspace.threads.change(threadId, { title: newTitle.trim() || undefined }))}>
          <input aria-label="Thread title" autoFocus value={newTitle} onChange={(e) => setNewTitle(e.target.value)} />
          <IconButton type="submit" icon="check" label="Save title" />
          <IconButton icon="close" label="Keep the title" onClick={close} />
        </Form>
      </li>
    );
  }
  if (deleting) {
    return (
      <li className="thread asking" onFocus={onFocus} onKeyDown={onEscape(close)}>
        <span className="preview">Delete for good?</span>
        <button type="button" autoFocus onClick={close}>
          Keep
        </button>
        <button type="button" className="danger" onClick={() => closeAfter(workspace.deleteThread(threadId))}>
          Delete
        </button>
      </li>
    );
  }
  return (
    <li className="thread" onFocus={onFocus}>
      <a href={conversationHash(agent, threadId)} tabIndex={tabIndex} aria-current={isOpen && 'page'} onClick={onOpen}>
        <span dir="auto">{title}</span>
        <small>
          {status !== 'completed' && <b className={`tag-${status}`}>{STATUS_LABELS[status]} · </b>}
          {agent} · {formatWhen(updatedAt)}
        </small>
      </a>
      <div className="actions">
        <IconButton
          icon="edit"
          label={`Rename ${title}`}
          tabIndex={tabIndex}
          onClick={() => setNewTitle(thread.title)}
        />
        <IconButton
          icon="archive"
          label={`${archived ? 'Restore' : 'Archive'} ${title}`}
          tabIndex={tabIndex}
          onClick={() => closeAfter(workspace.threads.change(threadId, { archived: !archived }))}
        />
        <IconButton icon="trash" label={`Delete ${title}`} tabIndex={tabIndex} onClick={() => setDeleting(true)} />
      </div>
    </li>
  );
}
