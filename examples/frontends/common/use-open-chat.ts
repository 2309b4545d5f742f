import { AguiConversation, type AguiConversationConfig, type ConversationSnapshot } from 'nestjs-agui/client';
import { createContext, use, useEffect, useMemo, useState, useSyncExternalStore } from 'react';
import { addressOf, agentName, threadInAddress } from './session';

export type ChatConfig = Omit<AguiConversationConfig, 'agent' | 'threadId'>;

export interface Chat {
  conversation: AguiConversation;
  snapshot: ConversationSnapshot;
  /** Opens a stored thread, or a new chat. */
  goTo: (threadId?: string) => void;
}

export const ChatContext = createContext<Chat | undefined>(undefined);

export function useChat(): Chat {
  return use(ChatContext)!;
}

/** The conversation that the page's address names. An app with a router takes the thread's id from that. */
export function useOpenChat(config: ChatConfig): Chat {
  const [route, setRoute] = useState({ threadId: threadInAddress() });

  const conversation = useMemo(
    () => new AguiConversation({ ...config, agent: agentName, threadId: route.threadId }),
    [config, route],
  );
  useEffect(() => conversation.open(), [conversation]);
  const snapshot = useSyncExternalStore(conversation.subscribe, conversation.getSnapshot);

  useEffect(() => {
    if (snapshot.stored) history.replaceState(null, '', addressOf(conversation.threadId));
  }, [conversation, snapshot.stored]);

  useEffect(() => {
    const follow = (): void => setRoute({ threadId: threadInAddress() });
    addEventListener('popstate', follow);
    return () => removeEventListener('popstate', follow);
  }, []);

  function goTo(threadId?: string): void {
    if (threadId !== threadInAddress()) history.pushState(null, '', addressOf(threadId));
    setRoute({ threadId });
  }

  return { conversation, snapshot, goTo };
}
