import { CopilotKitContext } from '@copilotkit/react-core/v2/context';
import { useThreads } from '@copilotkit/react-core/v2';
import { Menu } from 'lucide-react';
import { useEffect, useRef, type ReactElement } from 'react';
import { IconButton } from '../common/icon-button';
import { ignoreSecondClick } from '../common/ignore-second-click';
import { agentName } from '../common/session';
import { ChatContext } from '../common/use-open-chat';
import { Chat } from './chat';
import { Sidebar } from './sidebar';
import { SelectedOrder, useTools } from './tools';
import { useCopilotKitChat } from './use-copilotkit-chat';

export function App(): ReactElement {
  useTools();
  const { chat, context } = useCopilotKitChat();
  const { conversation } = chat;
  const list = useThreads({ agentId: agentName, limit: 30 });
  const sidebar = useRef<HTMLElement>(null);

  // A run adds its thread to the list, or moves it to the top.
  const { refetchThreads } = list;
  useEffect(
    () => conversation.agent.subscribe({ onRunStartedEvent: refetchThreads }).unsubscribe,
    [conversation, refetchThreads],
  );

  function goTo(threadId?: string): void {
    sidebar.current?.hidePopover();
    chat.goTo(threadId);
  }

  return (
    <CopilotKitContext value={context}>
      <ChatContext value={chat}>
        <div className="app" onClickCapture={ignoreSecondClick}>
          <nav id="sidebar" ref={sidebar} popover="auto" aria-label="Chats">
            <Sidebar list={list} openId={conversation.threadId} goTo={goTo} />
          </nav>
          <main>
            <header>
              <IconButton label="Show chats" icon={Menu} popoverTarget="sidebar" />
              <h1>{list.threads.find(({ id }) => id === conversation.threadId)?.name ?? agentName}</h1>
              {/* useAgent() throws for an agent that the server does not offer. */}
              {agentName in context.copilotkit.agents && <SelectedOrder />}
            </header>
            <Chat key={conversation.threadId} />
          </main>
        </div>
      </ChatContext>
    </CopilotKitContext>
  );
}
