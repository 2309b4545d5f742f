import { ActionBarPrimitive, ComposerPrimitive, MessagePrimitive, useAui, useAuiState } from '@assistant-ui/react';
import { Pencil } from 'lucide-react';
import type { ReactElement, SubmitEvent } from 'react';
import { IconButton } from '../common/icon-button';
import { useChat } from '../common/use-open-chat';

export function UserMessage(): ReactElement {
  return (
    <MessagePrimitive.Root className="user-message" role="article" aria-label="You">
      <ActionBarPrimitive.Root>
        <ActionBarPrimitive.Edit asChild>
          <IconButton label="Edit" icon={Pencil} />
        </ActionBarPrimitive.Edit>
      </ActionBarPrimitive.Root>
      <div className="bubble">
        <MessagePrimitive.Parts />
      </div>
    </MessagePrimitive.Root>
  );
}

/** assistant-ui's own Send closes the form before the server has the edit, and is disabled while an answer streams. */
export function EditComposer(): ReactElement {
  const aui = useAui();
  const { conversation } = useChat();
  const messageId = useAuiState(({ message }) => message.id);
  const text = useAuiState(({ composer }) => composer.text);

  async function save(event: SubmitEvent): Promise<void> {
    event.preventDefault();
    if (await conversation.edit(messageId, text)) aui.composer.cancel();
  }

  return (
    <ComposerPrimitive.Root className="card" onSubmit={(event) => void save(event)}>
      <ComposerPrimitive.Input aria-label="Edited message" autoFocus />
      <div className="buttons">
        <button className="button primary" disabled={!text.trim()}>
          Save
        </button>
        <ComposerPrimitive.Cancel className="button">Cancel</ComposerPrimitive.Cancel>
      </div>
    </ComposerPrimitive.Root>
  );
}
