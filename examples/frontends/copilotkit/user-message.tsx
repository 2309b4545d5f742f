import { contentToText, CopilotChatUserMessage, type CopilotChatUserMessageProps } from '@copilotkit/react-core/v2';
import { createContext, use, useRef, type KeyboardEvent, type ReactElement } from 'react';
import { flushSync } from 'react-dom';
import { useChat } from '../common/use-open-chat';

export interface Edit {
  messageId: string;
  text: string;
}

/** Kept outside the message, because CopilotKit unmounts the messages of a long thread that are out of sight. */
export const EditContext = createContext<[Edit | undefined, (edit: Edit | undefined) => void]>([undefined, () => {}]);

/** CopilotKit shows the buttons for editing and for branches, and leaves their actions to the app. */
function EditableMessage({ message }: CopilotChatUserMessageProps): ReactElement {
  const { conversation, snapshot } = useChat();
  const [edit, setEdit] = use(EditContext);
  const setText = (text: string): void => setEdit({ messageId: message.id, text });
  const root = useRef<HTMLDivElement>(null);
  const branches = snapshot.turns.find(({ messageId }) => messageId === message.id)?.branches ?? [];
  const isHeld = snapshot.interrupts.length > 0 && snapshot.messages.at(-1)?.id === message.id;

  function close(): void {
    flushSync(() => setEdit(undefined));
    root.current?.querySelector<HTMLElement>('[aria-label="Edit"]')?.focus();
  }

  async function save(text: string): Promise<void> {
    const files = typeof message.content === 'string' ? [] : message.content.filter(({ type }) => type !== 'text');
    if (await conversation.edit(message.id, files.length ? [{ type: 'text', text }, ...files] : text)) close();
  }

  return (
    <div ref={root}>
      {edit?.messageId === message.id ? (
        <Editor text={edit.text} onChange={setText} onSave={(text) => void save(text)} onCancel={close} />
      ) : (
        <CopilotChatUserMessage
          message={message}
          messageRenderer="bubble"
          onEditMessage={() => setText(contentToText(message.content))}
          numberOfBranches={snapshot.status === 'running' ? undefined : branches.length || undefined}
          branchIndex={branches.findIndex(({ current }) => current)}
          onSwitchToBranch={({ branchIndex }) => void conversation.showBranch(branches[branchIndex].runId)}
        />
      )}
      {isHeld && <p className="hint held">This message waits for your answer below.</p>}
    </div>
  );
}

// The slot's type asks for the default component's parts too.
export const UserMessage = Object.assign(EditableMessage, CopilotChatUserMessage);

interface EditorProps {
  text: string;
  onChange: (text: string) => void;
  onSave: (text: string) => void;
  onCancel: () => void;
}

function Editor({ text, onChange, onSave, onCancel }: EditorProps): ReactElement {
  const trimmed = text.trim();

  function onKeyDown(event: KeyboardEvent): void {
    if (event.nativeEvent.isComposing) return;
    if (event.key === 'Escape') onCancel();
    if (event.key !== 'Enter' || event.shiftKey) return;
    event.preventDefault();
    if (trimmed) onSave(trimmed);
  }

  return (
    <div className="card editor">
      <textarea
        aria-label="Edited message"
        autoFocus
        value={text}
        onFocus={({ target }) => target.setSelectionRange(text.length, text.length)}
        onChange={({ target }) => onChange(target.value)}
        onKeyDown={onKeyDown}
      />
      <div className="buttons">
        <button className="button primary" disabled={!trimmed} onClick={() => onSave(trimmed)}>
          Save
        </button>
        <button className="button" onClick={onCancel}>
          Cancel
        </button>
      </div>
    </div>
  );
}
