import { useRef, useState, type ReactNode, type SyntheticEvent } from 'react';
import { attach, nameOf } from '../model/attachments.js';
import { errorText } from '../model/problems.js';
import { useStore } from '../model/store.js';
import { IconButton } from '../ui/buttons.js';
import { useConversation, useView } from '../ui/conversation-context.js';
import { Form } from '../ui/form.js';
import { ErrorNotice } from '../ui/notice.js';
import { Attachment } from './attachment.js';
import { MessageBox } from './message-box.js';

const COMPOSER_ID = 'composer';

/** For controls that disappear once used, so that the keyboard is not left nowhere. */
export function focusComposer(): void {
  document.getElementById(COMPOSER_ID)?.focus();
}

export function Composer(): ReactNode {
  const conversation = useConversation();
  const phase = useView((view) => view.phase);
  const picker = useRef<HTMLInputElement>(null);
  const box = useView((view) => view.box);
  const text = useStore(box.text) ?? '';
  const media = useStore(box.files) ?? [];
  const [problem, setProblem] = useState<string>();
  const ready = (phase === 'idle' || phase === 'unavailable') && (text.trim() !== '' || media.length > 0);

  const addFiles = (event: SyntheticEvent, files: FileList | null): void => {
    if (!files?.length) return;
    event.preventDefault();
    setProblem(undefined);
    Promise.all([...files].map(attach)).then(
      (parts) => box.files.set([...(box.files.get() ?? []), ...parts]),
      (error: unknown) => setProblem(errorText(error)),
    );
  };

  const send = (): void => {
    focusComposer();
    void conversation.send();
  };

  return (
    <Form
      className="composer"
      onSubmit={() => ready && send()}
      onKeyDown={({ key }) => key === 'Escape' && phase === 'running' && conversation.stop()}
      onPaste={(event) => addFiles(event, event.clipboardData.files)}
      onDragOver={(event) => event.preventDefault()}
      onDrop={(event) => addFiles(event, event.dataTransfer.files)}
    >
      {problem && <ErrorNotice message={problem} />}
      {media.length > 0 && (
        <div className="attachments">
          {media.map((part, index) => (
            <span key={index} className="removable">
              <Attachment part={part} />
              <IconButton
                icon="close"
                label={`Remove ${nameOf(part)}`}
                onClick={() => {
                  box.files.set(media.toSpliced(index, 1));
                  focusComposer();
                }}
              />
            </span>
          ))}
        </div>
      )}
      <div className="composer-line">
        <IconButton icon="attach" label="Attach files" onClick={() => picker.current?.click()} />
        <input
          ref={picker}
          type="file"
          multiple
          hidden
          onChange={(event) => {
            addFiles(event, event.target.files);
            event.target.value = '';
          }}
        />
        <MessageBox
          id={COMPOSER_ID}
          aria-label="Message"
          placeholder={`Message ${conversation.agentName}`}
          // Arrow keys change the agent one step at a time, so the picker keeps its focus.
          autoFocus={!(document.activeElement instanceof HTMLSelectElement)}
          value={text}
          onChange={({ target }) => box.text.set(target.value)}
        />
        {phase === 'running' ? (
          <IconButton
            key="stop"
            className="primary"
            icon="stop"
            label="Stop"
            onClick={() => {
              conversation.stop();
              focusComposer();
            }}
          />
        ) : (
          <IconButton key="send" className="primary" type="submit" icon="send" label="Send" disabled={!ready} />
        )}
      </div>
    </Form>
  );
}
