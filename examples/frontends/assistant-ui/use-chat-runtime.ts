import {
  MessageNotSentError,
  useExternalStoreRuntime,
  type AppendMessage,
  type AssistantRuntime,
  type ExternalStoreThreadListAdapter,
  type ThreadMessageLike,
} from '@assistant-ui/react';
import { useMemo } from 'react';
import type { Chat } from '../common/use-open-chat';
import { toThreadMessages } from './to-thread-messages';

export function useChatRuntime(chat: Chat, threadList: ExternalStoreThreadListAdapter): AssistantRuntime {
  const { conversation, snapshot } = chat;
  return useExternalStoreRuntime<ThreadMessageLike>({
    messages: useMemo(() => toThreadMessages(snapshot), [snapshot]),
    convertMessage: (message) => message,
    isLoading: snapshot.status === 'loading',
    isRunning: snapshot.status === 'running',
    isSendDisabled: snapshot.status === 'unavailable' || snapshot.interrupts.length > 0,
    onNew: (message) => keepDraftUnless(conversation.send(textOf(message))),
    onEdit: (message) => keepDraftUnless(conversation.edit(message.sourceId!, textOf(message))),
    onReload: async (userMessageId) => void conversation.regenerate(userMessageId!),
    onCancel: async () => conversation.stop(),
    adapters: { threadList },
  });
}

/** On this error, assistant-ui puts the text back where it was typed. */
async function keepDraftUnless(accepted: Promise<boolean>): Promise<void> {
  if (!(await accepted)) throw new MessageNotSentError();
}

function textOf({ content }: AppendMessage): string {
  return content.map((part) => (part.type === 'text' ? part.text : '')).join('');
}
