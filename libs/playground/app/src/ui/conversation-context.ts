import { createContext, useContext, useSyncExternalStore } from 'react';
import type { ConversationView } from '../model/conversation-view.js';
import type { Conversation } from '../model/conversation.js';

export const ConversationContext = createContext<Conversation | undefined>(undefined);

export function useConversation(): Conversation {
  return useContext(ConversationContext)!;
}

/** Follows one part of the open conversation, so that a streamed token redraws only what shows it. */
export function useView<T>(select: (view: ConversationView) => T): T {
  const { view } = useConversation();
  return useSyncExternalStore(view.subscribe, () => select(view.get()));
}

export function useBusy(): boolean {
  return useView(({ phase }) => phase !== 'idle');
}
