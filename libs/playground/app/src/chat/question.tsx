import type { UserMessage } from '@ag-ui/client';
import { useState, type ComponentProps, type ReactNode } from 'react';
import { contentOf, textOf } from '../model/attachments.js';
import { errorText } from '../model/format.js';
import { IconButton } from '../ui/buttons.js';
import { useBusy, useConversation } from '../ui/conversation-context.js';
import { Form } from '../ui/form.js';
import { ErrorNotice } from '../ui/notice.js';
import { Attachments, loadMedia } from './attachment.js';
import { MessageBox } from './message-box.js';

/** A button that starts a run, and so waits for the current one. */
export function RunButton(props: ComponentProps<typeof IconButton>): ReactNode {
  return <IconButton disabled={useBusy()} {...props} />;
}

export function Question({ message }: { message: UserMessage }): ReactNode {
  const [editing, setEditing] = useState<boolean>();
  const text = textOf(message.content);
  return (
    <div className="question">
      <Attachments message={message} />
      {editing ? (
        <Editor message={message} onClose={() => setEditing(false)} />
      ) : (
        <div className="question-line">
          <RunButton icon="edit" label="Edit message" autoFocus={editing === false} onClick={() => setEditing(true)} />
          {text && <p dir="auto">{text}</p>}
        </div>
      )}
    </div>
  );
}

function Editor({ message, onClose }: { message: UserMessage; onClose: () => void }): ReactNode {
  const conversation = useConversation();
  const busy = useBusy();
  const [text, setText] = useState(textOf(message.content));
  const [problem, setProblem] = useState<string>();
  const ready = !busy && text.trim() !== '';

  const submit = async (): Promise<void> => {
    await conversation.edit(message, contentOf(text, await loadMedia(conversation, message)));
  };
  return (
    <Form
      className="editor"
      onKeyDown={({ key }) => key === 'Escape' && onClose()}
      onSubmit={() => ready && submit().catch((error: unknown) => setProblem(errorText(error)))}
    >
      <MessageBox
        aria-label="Edited message"
        autoFocus
        value={text}
        onFocus={({ target }) => target.setSelectionRange(text.length, text.length)}
        onChange={({ target }) => setText(target.value)}
      />
      {problem && <ErrorNotice message={problem} />}
      <div className="buttons">
        <button type="button" onClick={onClose}>
          Cancel
        </button>
        <button className="primary" disabled={!ready}>
          Send edit
        </button>
      </div>
    </Form>
  );
}
