import { AuiIf, ComposerPrimitive, ThreadPrimitive } from '@assistant-ui/react';
import { ArrowDown, ArrowUp, Square } from 'lucide-react';
import type { ReactElement } from 'react';
import { IconButton } from '../common/icon-button';
import { Notice } from '../common/notice';
import { Prompts } from '../common/prompts';
import { useChat } from '../common/use-open-chat';
import { AssistantMessage } from './assistant-message';
import { EditComposer, UserMessage } from './user-message';

const SUGGESTIONS = ['Show my orders', 'Refund order 1002', 'Reschedule order 1001', 'Set the title to Orders'];

export function Thread(): ReactElement {
  const { conversation, snapshot } = useChat();
  const isWaiting = snapshot.status === 'idle' && snapshot.interrupts.length > 0;
  return (
    <ThreadPrimitive.Root className="thread">
      <ThreadPrimitive.Viewport className="viewport">
        {snapshot.status === 'idle' && !snapshot.stored && !snapshot.messages.length && <Welcome />}
        <div className="messages" role="log" aria-label="Conversation" aria-busy={snapshot.status === 'running'}>
          <ThreadPrimitive.Messages>
            {({ message }) => {
              if (message.role !== 'user') return <AssistantMessage />;
              return message.composer.isEditing ? <EditComposer /> : <UserMessage />;
            }}
          </ThreadPrimitive.Messages>
          <Prompts conversation={conversation} snapshot={snapshot} />
        </div>
        <ThreadPrimitive.ViewportFooter className="footer">
          <ThreadPrimitive.ScrollToBottom asChild>
            <IconButton label="Scroll to the end" icon={ArrowDown} className="scroll-down" />
          </ThreadPrimitive.ScrollToBottom>
          <Notice>{isWaiting && 'Answer the open request before you send a message.'}</Notice>
          <Composer />
        </ThreadPrimitive.ViewportFooter>
      </ThreadPrimitive.Viewport>
    </ThreadPrimitive.Root>
  );
}

function Welcome(): ReactElement {
  return (
    <div className="welcome">
      <h2>How can I help?</h2>
      <div className="buttons">
        {SUGGESTIONS.map((prompt) => (
          <ThreadPrimitive.Suggestion key={prompt} className="button" prompt={prompt} send>
            {prompt}
          </ThreadPrimitive.Suggestion>
        ))}
      </div>
    </div>
  );
}

function Composer(): ReactElement {
  return (
    <ComposerPrimitive.Root className="composer">
      <ComposerPrimitive.Input aria-label="Message" placeholder="Write a message" maxRows={8} autoFocus />
      <AuiIf condition={({ thread }) => !thread.isRunning}>
        <ComposerPrimitive.Send asChild>
          <IconButton label="Send" icon={ArrowUp} className="primary" />
        </ComposerPrimitive.Send>
      </AuiIf>
      <AuiIf condition={({ thread }) => thread.isRunning}>
        <ComposerPrimitive.Cancel asChild>
          <IconButton label="Stop" icon={Square} className="primary" />
        </ComposerPrimitive.Cancel>
      </AuiIf>
    </ComposerPrimitive.Root>
  );
}
