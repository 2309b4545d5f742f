import { AssistantRuntimeProvider } from '@assistant-ui/react';
import { Menu } from 'lucide-react';
import { AguiClient } from 'nestjs-agui/client';
import { useEffect, useMemo, useRef, type ReactElement } from 'react';
import { IconButton } from '../common/icon-button';
import { ignoreSecondClick } from '../common/ignore-second-click';
import { agentName, connectionFor } from '../common/session';
import { ChatContext, useOpenChat } from '../common/use-open-chat';
import { useThreadList } from '../common/use-thread-list';
import { Sidebar } from './sidebar';
import { Thread } from './thread';
import { tools } from './tools';
import { useChatRuntime } from './use-chat-runtime';

export function App({ token }: { token: string }): ReactElement {
  const connection = useMemo(() => connectionFor(token), [token]);
  const client = useMemo(() => new AguiClient(connection), [connection]);
  const chat = useOpenChat(useMemo(() => ({ ...connection, tools }), [connection]));
  const list = useThreadList(client, agentName);
  const sidebar = useRef<HTMLElement>(null);
  const { threadId } = chat.conversation;

  // A run adds its thread to the list, or moves it to the top.
  const { refresh } = list;
  const { stored, turns } = chat.snapshot;
  useEffect(() => {
    if (stored) refresh();
  }, [refresh, stored, turns]);

  function goTo(id?: string): void {
    sidebar.current?.hidePopover();
    chat.goTo(id);
  }

  const threads = useMemo(
    () => list.threads.map(({ threadId: id, title }) => ({ id, title, status: 'regular' as const })),
    [list.threads],
  );
  const runtime = useChatRuntime(chat, {
    threadId,
    threads,
    onSwitchToThread: goTo,
    onSwitchToNewThread: goTo,
    onDelete: async (id) => {
      if ((await list.change(client.deleteThread(id))) && id === threadId) chat.goTo();
    },
  });

  return (
    <AssistantRuntimeProvider runtime={runtime}>
      <ChatContext value={chat}>
        <div className="app" onClickCapture={ignoreSecondClick}>
          {/* A drawer on a phone. On a wide screen, the style sheet always shows it. */}
          <nav id="sidebar" ref={sidebar} popover="auto" aria-label="Chats">
            <Sidebar list={list} rename={(id, title) => list.change(client.updateThread(id, { title }))} />
          </nav>
          <main>
            <header>
              <IconButton label="Show chats" icon={Menu} popoverTarget="sidebar" />
              <h1>{threads.find(({ id }) => id === threadId)?.title ?? agentName}</h1>
            </header>
            <Thread />
          </main>
        </div>
      </ChatContext>
    </AssistantRuntimeProvider>
  );
}
