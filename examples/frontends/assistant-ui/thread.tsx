import {
  ActionBarPrimitive,
  AuiIf,
  ComposerPrimitive,
  ErrorPrimitive,
  MessagePrimitive,
  ThreadPrimitive,
  type ToolCallMessagePartProps,
} from '@assistant-ui/react';
import type { ReactElement } from 'react';

export function Thread(): ReactElement {
  return (
    <ThreadPrimitive.Root>
      <ThreadPrimitive.Messages>
        {({ message }) => {
          if (message.role !== 'user') return <AssistantMessage />;
          return message.composer.isEditing ? <Composer label="Edited message" action="Save" /> : <UserMessage />;
        }}
      </ThreadPrimitive.Messages>
      <Composer label="Message" action="Send" />
      <AuiIf condition={({ thread }) => thread.isRunning}>
        <ComposerPrimitive.Cancel>Stop</ComposerPrimitive.Cancel>
      </AuiIf>
    </ThreadPrimitive.Root>
  );
}

function Composer({ label, action }: { label: string; action: string }): ReactElement {
  return (
    <ComposerPrimitive.Root>
      <ComposerPrimitive.Input aria-label={label} />
      <ComposerPrimitive.Send>{action}</ComposerPrimitive.Send>
    </ComposerPrimitive.Root>
  );
}

function UserMessage(): ReactElement {
  return (
    <MessagePrimitive.Root role="article" aria-label="You">
      <MessagePrimitive.Parts />
      <ActionBarPrimitive.Edit>Edit</ActionBarPrimitive.Edit>
    </MessagePrimitive.Root>
  );
}

function AssistantMessage(): ReactElement {
  return (
    <MessagePrimitive.Root role="article" aria-label="Assistant">
      <MessagePrimitive.Parts components={{ tools: { Fallback: Approval } }} />
      <MessagePrimitive.Error>
        <ErrorPrimitive.Message role="alert" />
      </MessagePrimitive.Error>
    </MessagePrimitive.Root>
  );
}

function Approval({ toolName, argsText, approval, respondToApproval }: ToolCallMessagePartProps): ReactElement | null {
  if (!approval || approval.approved !== undefined || approval.resolution) return null;
  return (
    <div className="approval">
      Run {toolName} with {argsText}?{' '}
      <button onClick={() => void respondToApproval({ approved: true })}>Approve</button>{' '}
      <button onClick={() => void respondToApproval({ approved: false })}>Deny</button>
    </div>
  );
}
