import { ActionBarPrimitive, AuiIf, ErrorPrimitive, MessagePrimitive, useAuiState } from '@assistant-ui/react';
import { Check, ChevronLeft, ChevronRight, Copy, RefreshCw } from 'lucide-react';
import type { TurnView } from 'nestjs-agui/client';
import type { ReactElement, ReactNode } from 'react';
import { IconButton } from '../common/icon-button';
import { useChat } from '../common/use-open-chat';
import { parts } from './message-parts';

export function AssistantMessage(): ReactElement {
  const isCopied = useAuiState(({ message }) => message.isCopied);
  return (
    <MessagePrimitive.Root className="assistant-message" role="article" aria-label="Assistant">
      <MessagePrimitive.Parts components={parts} />
      <Ending />
      <MessagePrimitive.Error>
        <ErrorPrimitive.Root className="notice">
          <ErrorPrimitive.Message />
        </ErrorPrimitive.Root>
      </MessagePrimitive.Error>
      <AuiIf condition={({ message }) => message.status?.type !== 'running'}>
        <ActionBarPrimitive.Root className="actions">
          <BranchPicker />
          <ActionBarPrimitive.Copy asChild>
            <IconButton label="Copy" icon={isCopied ? Check : Copy} />
          </ActionBarPrimitive.Copy>
          <ActionBarPrimitive.Reload asChild>
            <IconButton label="Regenerate" icon={RefreshCw} />
          </ActionBarPrimitive.Reload>
        </ActionBarPrimitive.Root>
      </AuiIf>
    </MessagePrimitive.Root>
  );
}

function Ending(): ReactNode {
  const ending = useAuiState(({ message: { status } }) =>
    status?.type === 'incomplete' ? status.reason : status?.type,
  );
  if (ending === 'running') return <span className="working" role="img" aria-label="Working" />;
  if (ending === 'cancelled') return <p className="hint">Stopped</p>;
  return ending === 'other' && <p className="hint">The connection was lost before this answer ended.</p>;
}

/** BranchPickerPrimitive needs every branch in the page. These are on the server, and are read when they are chosen. */
function BranchPicker(): ReactNode {
  const { conversation, snapshot } = useChat();
  const branches = useAuiState(({ message }) => message.metadata.custom.branches) as TurnView['branches'];
  if (!branches) return null;
  const index = branches.findIndex(({ current }) => current);
  const stepTo = (to: number): { disabled: boolean; onClick: () => void } => ({
    disabled: !branches[to] || snapshot.status !== 'idle',
    onClick: () => void conversation.showBranch(branches[to].runId),
  });
  return (
    <>
      <IconButton label="Previous version" icon={ChevronLeft} {...stepTo(index - 1)} />
      <span className="hint">
        {index + 1} / {branches.length}
      </span>
      <IconButton label="Next version" icon={ChevronRight} {...stepTo(index + 1)} />
    </>
  );
}
