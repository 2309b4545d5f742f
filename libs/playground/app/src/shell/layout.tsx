import { useCallback, useEffect, type ReactNode } from 'react';
import { Chat } from '../chat/chat.js';
import { focusComposer } from '../chat/composer.js';
import { Inspector } from '../inspector/inspector.js';
import { useStore } from '../model/store.js';
import type { Workspace } from '../model/workspace.js';
import { IconButton } from '../ui/buttons.js';
import { ConversationContext } from '../ui/conversation-context.js';
import { useLoaded } from '../ui/use-loaded.js';
import { SidePanel, useSidePanel } from './side-panel.js';
import { Sidebar } from './sidebar.js';

export function Layout({ workspace }: { workspace: Workspace }): ReactNode {
  const conversation = useStore(workspace.current);
  const { client, agentName, threadId } = conversation;
  const title = useStore(workspace.threads.view).threads.find((thread) => thread.threadId === threadId)?.title;
  const { value: capabilities } = useLoaded(useCallback(() => client.capabilities(agentName), [client, agentName]));
  const sidebar = useSidePanel(820);
  const inspector = useSidePanel(1180);
  useEffect(() => workspace.start(), [workspace]);

  return (
    <ConversationContext value={conversation}>
      <div className="layout">
        <button type="button" className="skip" onClick={focusComposer}>
          Skip to the message box
        </button>
        <SidePanel className="sidebar" label="Threads" state={sidebar}>
          <Sidebar workspace={workspace} onLeave={sidebar.closeDrawer} />
        </SidePanel>
        <main>
          <header className="bar">
            <IconButton icon="sidebar" label="Threads" aria-expanded={sidebar.open} onClick={sidebar.toggle} />
            <select aria-label="Agent" value={agentName} onChange={({ target }) => workspace.newThread(target.value)}>
              {workspace.agents.map((name) => (
                <option key={name}>{name}</option>
              ))}
            </select>
            <h1 className="preview">{title}</h1>
            <IconButton icon="inspector" label="Inspector" aria-expanded={inspector.open} onClick={inspector.toggle} />
          </header>
          <Chat key={threadId} capabilities={capabilities} />
        </main>
        <SidePanel className="inspector" label="Inspector" state={inspector}>
          <Inspector key={threadId} capabilities={capabilities} onClose={inspector.closeDrawer} />
        </SidePanel>
      </div>
    </ConversationContext>
  );
}
