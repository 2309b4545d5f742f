import {
  ThreadListItemMorePrimitive,
  ThreadListItemPrimitive,
  ThreadListPrimitive,
  useAuiState,
} from '@assistant-ui/react';
import { Ellipsis, Plus } from 'lucide-react';
import { useRef, useState, type ReactElement } from 'react';
import { flushSync } from 'react-dom';
import { describeError } from '../common/describe-error';
import { IconButton } from '../common/icon-button';
import { ThreadListBody } from '../common/thread-list-body';
import { TitleInput } from '../common/title-input';
import type { ThreadListState } from '../common/use-thread-list';

/** Resolves to whether the server took the title. */
type Rename = (threadId: string, title: string) => Promise<boolean>;

export function Sidebar({ list, rename }: { list: ThreadListState; rename: Rename }): ReactElement {
  const problem = list.error === undefined ? undefined : describeError(list.error);
  return (
    <ThreadListPrimitive.Root className="thread-list">
      <ThreadListPrimitive.New className="button">
        <Plus size={18} /> New chat
      </ThreadListPrimitive.New>
      <ThreadListBody problem={problem} onReload={list.refresh} onShowMore={list.showMore}>
        <ThreadListPrimitive.Items>
          {({ threadListItem: { id } }) => <ThreadRow key={id} rename={rename} />}
        </ThreadListPrimitive.Items>
      </ThreadListBody>
    </ThreadListPrimitive.Root>
  );
}

function ThreadRow({ rename }: { rename: Rename }): ReactElement {
  const id = useAuiState(({ threadListItem }) => threadListItem.id);
  const title = useAuiState(({ threadListItem }) => threadListItem.title);
  const [isRenaming, setRenaming] = useState(false);
  const trigger = useRef<HTMLButtonElement>(null);

  function endRenaming(): void {
    flushSync(() => setRenaming(false));
    trigger.current?.focus();
  }

  if (isRenaming) return <TitleInput title={title} onRename={(typed) => rename(id, typed)} onEnd={endRenaming} />;
  return (
    <ThreadListItemPrimitive.Root className="thread-row">
      <ThreadListItemPrimitive.Trigger ref={trigger} className="thread-title">
        <ThreadListItemPrimitive.Title fallback="Untitled" />
      </ThreadListItemPrimitive.Trigger>
      <ThreadListItemMorePrimitive.Root modal={false}>
        <ThreadListItemMorePrimitive.Trigger asChild>
          <IconButton label={`Options for ${title}`} icon={Ellipsis} />
        </ThreadListItemMorePrimitive.Trigger>
        <ThreadListItemMorePrimitive.Content
          className="menu"
          align="end"
          portalProps={{ container: document.getElementById('sidebar') }}
        >
          <ThreadListItemMorePrimitive.Item onSelect={() => setRenaming(true)}>Rename</ThreadListItemMorePrimitive.Item>
          <ThreadListItemPrimitive.Delete
            asChild
            onClick={(event) => confirm(`Delete “${title}”?`) || event.preventDefault()}
          >
            <ThreadListItemMorePrimitive.Item>Delete</ThreadListItemMorePrimitive.Item>
          </ThreadListItemPrimitive.Delete>
        </ThreadListItemMorePrimitive.Content>
      </ThreadListItemMorePrimitive.Root>
    </ThreadListItemPrimitive.Root>
  );
}
