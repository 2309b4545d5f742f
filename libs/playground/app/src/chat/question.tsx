import type { UserMessage } from '@ag-ui/client';
import { useState, type ReactNode } from 'react';
import { contentOf, textOf } from '../model/attachments.js';
import { errorText } from '../model/problems.js';
import { useDraft } from '../model/saved.js';
import { IconButton } from '../ui/buttons.js';
import { useConversation } from '../ui/conversation-context.js';
import { Form, onEscape } from '../ui/form.js';
import { ErrorNotice } from '../ui/notice.js';
import { Attachments, loadMedia } from './attachment.js';
import { focusComposer } from './composer.js';
import { MessageBox } from './message-box.js';

export function Question({ message }: { message: UserMessage }): ReactNode {
  const conversation = useConversation();
  const [edited, setEdited] = useDraft<string>(`edit:${conversation.threadId}:${message.id}`);
  const [cancelled, setCancelled] = useState(false);
  const [sending, setSending] = useState(false);
  const [problem, setProblem] = useState<string>();
  const text = textOf(message.content);

  const cancel = (): void => {
    setEdited(undefined);
    setCancelled(true);
  };
  // The editor stays until the server has the edit, so that a failure loses nothing.
  const send = async (changed: string): Promise<void> => {
    setSending(true);
    setCancelled(false);
    try {
      if (await conversation.edit(message, contentOf(changed, await loadMedia(conversation, message)))) {
        setEdited(undefined);
        focusComposer();
      }
      setProblem(undefined);
    } catch (error) {
      setProblem(errorText(error));
    }
    setSending(false);
  };

  return (
    <div className="question">
      <Attachments message={message} />
      {edited === undefined ? (
        <div className="question-line">
          <IconButton icon="edit" label="Edit message" autoFocus={cancelled} onClick={() => setEdited(text)} />
          {text && <p dir="auto">{text}</p>}
        </div>
      ) : (
        <Form
          className="editor"
          onKeyDown={onEscape(cancel)}
          onSubmit={() => edited.trim() && !sending && send(edited)}
        >
          <MessageBox
            aria-label="Edited message"
            autoFocus
            readOnly={sending}
            value={edited}
            onFocus={({ target }) => target.setSelectionRange(edited.length, edited.length)}
            onChange={({ target }) => setEdited(target.value)}
          />
          {problem && <ErrorNotice message={problem} />}
          <div className="buttons">
            <button type="button" onClick={cancel}>
              Cancel
            </button>
            <button className="primary" disabled={!edited.trim()}>
              Send edit
            </button>
          </div>
        </Form>
      )}
    </div>
  );
}
