import { useCallback, useEffect, useState, type ReactNode } from 'react';
import { Chat } from '../chat/chat.js';
import { focusComposer } from '../chat/composer.js';
import { InboxPage } from '../inbox/inbox-page.js';
import { Inspector } from '../inspector/inspector.js';
import { useStore } from '../model/store.js';
import type { Workspace } from '../model/workspace.js';
import { IconButton } from '../ui/buttons.js';
import { ConversationContext, useConversation, useView } from '../ui/conversation-context.js';
import { useLoaded } from '../ui/use-loaded.js';
import { SidePanel, useSidePanel } from './side-panel.js';
import { Sidebar } from './sidebar.js';

export function Layout({ workspace, onSignOut }: { workspace: Workspace; onSignOut: () => void }): ReactNode {
  const conversation = useStore(workspace.current);
  const { client, agentName, threadId } = conversation;
  const { value: capabilities } = useLoaded(useCallback(() => client.capabilities(agentName), [client, agentName]));
  const sidebar = useSidePanel(820);
  const inspector = useSidePanel(1180);
  const showsInbox = useStore(workspace.showsInbox);
  useEffect(() => workspace.start(), [workspace]);
  const sidebarButton = (
    <IconButton icon="sidebar" label="Threads" aria-expanded={sidebar.open} onClick={sidebar.toggle} />
  );

  return (
    <ConversationContext value={conversation}>
      <div className="layout">
        <button type="button" className="skip" hidden={showsInbox} onClick={focusComposer}>
          Skip to the message box
        </button>
        <SidePanel className="sidebar" label="Threads" state={sidebar}>
          <Sidebar workspace={workspace} onLeave={sidebar.closeDrawer} onSignOut={onSignOut} />
        </SidePanel>
        {showsInbox ? (
          <main>
            <header className="bar">
              {sidebarButton}
              <h1>Approvals</h1>
            </header>
            <InboxPage inbox={workspace.inbox} />
          </main>
        ) : (
          <>
            <main>
              <header className="bar">
                {sidebarButton}
                <select
                  aria-label="Agent"
                  value={agentName}
                  onChange={({ target }) => workspace.newThread(target.value)}
                >
                  {workspace.agents.map((name) => (
                    <option key={name}>{name}</option>
                  ))}
                </select>
                <Title key={threadId} workspace={workspace} />
                <IconButton
                  icon="inspector"
                  label="Inspector"
                  aria-expanded={inspector.open}
                  onClick={inspector.toggle}
                />
              </header>
              <Chat key={threadId} capabilities={capabilities} />
            </main>
            <SidePanel className="inspector" label="Inspector" state={inspector}>
              <Inspector key={threadId} capabilities={capabilities} onClose={inspector.closeDrawer} />
            </SidePanel>
          </>
        )}
      </div>
    </ConversationContext>
  );
}

/** The list may lack the open thread, which can be old, archived or filtered out. */
function Title({ workspace }: { workspace: Workspace }): ReactNode {
  const { client, threadId } = useConversation();
  const stored = useView((view) => view.stored);
  const listed = useStore(workspace.threads.view).items.find((thread) => thread.threadId === threadId);
  const [lastListed, setLastListed] = useState(listed);
  if (listed && listed !== lastListed) setLastListed(listed);
  const isMissing = stored && !lastListed;
  const load = useCallback(
    async () => (isMissing ? client.getThread(threadId, { limit: 1 }) : undefined),
    [client, threadId, isMissing],
  );
  const { value: loaded } = useLoaded(load);
  return <h1 className="preview">{(lastListed ?? loaded)?.title || (stored ? 'Untitled' : 'New thread')}</h1>;
}
