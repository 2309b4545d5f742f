import {
  CopilotChatConfigurationProvider,
  CopilotChatMessageView,
  CopilotChatView,
  useDefaultRenderTool,
  type CopilotChatMessageViewProps,
} from '@copilotkit/react-core/v2';
import { useMemo, useState, type ReactElement } from 'react';
import { Notice } from '../common/notice';
import { Prompts } from '../common/prompts';
import { agentName } from '../common/session';
import { ToolCallCard } from '../common/tool-call-card';
import { useChat } from '../common/use-open-chat';
import { Markdown } from './markdown';
import { withNotes } from './notes';
import { useDraft } from './use-draft';
import { EditContext, UserMessage, type Edit } from './user-message';

const SUGGESTIONS = ['Show my orders', 'Refund order 1002', 'Reschedule order 1001', 'Set the title to Orders'].map(
  (message) => ({ title: message, message, isLoading: false }),
);

const LABELS = {
  welcomeMessageText: 'How can I help?',
  chatInputToolbarSendButtonLabel: 'Send',
  userMessageToolbarPreviousBranchLabel: 'Previous version',
  userMessageToolbarNextBranchLabel: 'Next version',
};

const INPUT = { autoFocus: true, textArea: { 'aria-label': 'Message' }, disclaimer: Status };

export function Chat(): ReactElement {
  const { conversation, snapshot } = useChat();
  const [draft, setDraft] = useDraft(conversation.threadId);
  const editing = useState<Edit>();
  const messages = useMemo(() => withNotes(snapshot), [snapshot]);
  const isRunning = snapshot.status === 'running';
  useDefaultRenderTool({ render: (call) => <ToolCall {...call} /> });

  // The input empties itself, so a message that the server did not take has to be given back.
  async function send(text: string): Promise<void> {
    if (!(await conversation.send(text))) setDraft((typed) => [text, typed].filter(Boolean).join('\n'));
  }

  return (
    <CopilotChatConfigurationProvider agentId={agentName} threadId={conversation.threadId} labels={LABELS}>
      <EditContext value={editing}>
        <CopilotChatView
          messages={messages}
          messageView={Messages as typeof CopilotChatMessageView}
          isRunning={isRunning}
          welcomeScreen={snapshot.status === 'idle'}
          suggestions={snapshot.status === 'idle' && !messages.length ? SUGGESTIONS : undefined}
          onSelectSuggestion={({ message }) => void send(message)}
          input={INPUT}
          inputValue={draft}
          onInputChange={setDraft}
          onSubmitMessage={(text) => void send(text)}
          onStop={isRunning ? () => conversation.stop() : undefined}
        />
      </EditContext>
    </CopilotChatConfigurationProvider>
  );
}

function Messages(props: CopilotChatMessageViewProps): ReactElement {
  const { conversation, snapshot } = useChat();
  const assistantMessage = useMemo(
    () => ({ markdownRenderer: Markdown, onRegenerate: ({ id }: { id: string }) => void conversation.regenerate(id) }),
    [conversation],
  );
  return (
    <div role="log" aria-label="Conversation" aria-busy={props.isRunning}>
      <CopilotChatMessageView {...props} userMessage={UserMessage} assistantMessage={assistantMessage} />
      <Prompts conversation={conversation} snapshot={snapshot} />
    </div>
  );
}

interface ToolCallProps {
  name: string;
  toolCallId: string;
  parameters: unknown;
  result?: string;
}

/** CopilotKit's own card ticks every call that has a result, also one that was denied. */
function ToolCall({ name, toolCallId, parameters, result }: ToolCallProps): ReactElement {
  const { calls, status } = useChat().snapshot;
  const read = calls.find((call) => call.toolCallId === toolCallId);
  // During a run, the last read may be behind.
  const call = status === 'running' && read?.status === 'pending' ? undefined : read;
  return <ToolCallCard name={name} args={JSON.stringify(parameters, null, 2)} result={result} call={call} />;
}

function Status(): ReactElement {
  return (
    <div className="status">
      <Notice />
    </div>
  );
}
