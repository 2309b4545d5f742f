import { useState, type ReactNode } from 'react';
import { JsonText, readJson } from '../forms/json-input.js';
import { isSameJson, prettyJson } from '../model/format.js';
import { errorText } from '../model/problems.js';
import { useDraft } from '../model/saved.js';
import { useBusy, useConversation, useView } from '../ui/conversation-context.js';
import { Form, onEscape } from '../ui/form.js';
import { Json } from '../ui/json.js';
import { ErrorNotice } from '../ui/notice.js';

interface StateEdit {
  /** The state that the edit started from. */
  base: unknown;
  text: string;
}

export function StatePanel(): ReactNode {
  const state = useView((view) => view.state);
  const [edit, setEdit] = useDraft<StateEdit>(`state:${useConversation().threadId}`);
  const [wasEditing, setWasEditing] = useState(false);
  const change = (next?: StateEdit): void => {
    setEdit(next);
    setWasEditing(true);
  };
  return (
    <section className="section">
      <h2>Shared state</h2>
      <p className="hint">Follows the agent's changes live, and is sent with each run.</p>
      {edit ? (
        <StateEditor state={state} edit={edit} onChange={change} />
      ) : (
        <>
          <Json value={state} />
          <div className="buttons">
            <button type="button" autoFocus={wasEditing} onClick={() => change(editOf(state))}>
              Edit state
            </button>
          </div>
        </>
      )}
    </section>
  );
}

function editOf(state: unknown): StateEdit {
  return { base: state, text: prettyJson(state) };
}

function StateEditor(props: { state: unknown; edit: StateEdit; onChange: (edit?: StateEdit) => void }): ReactNode {
  const { state, edit, onChange } = props;
  const conversation = useConversation();
  const busy = useBusy();
  const [problem, setProblem] = useState<string>();
  const hasConflict = !isSameJson(state, edit.base);

  // After a conflict has been shown, saving replaces the state that it showed.
  const save = async (): Promise<void> => {
    setProblem(undefined);
    if (await conversation.replaceState(readJson(edit.text).value ?? {}, state)) onChange(undefined);
  };
  return (
    <Form
      className="stack"
      onKeyDown={onEscape(() => onChange(undefined))}
      onSubmit={() => save().catch((error: unknown) => setProblem(errorText(error)))}
    >
      <JsonText
        aria-label="State as JSON"
        // Arrow keys move through the tabs, so a tab keeps its focus.
        autoFocus={document.activeElement?.role !== 'tab'}
        text={edit.text}
        onChange={(text) => onChange({ ...edit, text })}
      />
      {hasConflict && (
        <>
          <ErrorNotice message="The state has changed since you began to edit it. It is now:" />
          <Json value={state} />
        </>
      )}
      {problem && <ErrorNotice message={problem} />}
      <div className="buttons">
        {busy && <small>Save once the run has ended.</small>}
        <button type="button" onClick={() => onChange(undefined)}>
          Cancel
        </button>
        {hasConflict && (
          <button type="button" onClick={() => onChange(editOf(state))}>
            Edit the new state
          </button>
        )}
        <button className={hasConflict ? 'danger' : 'primary'} disabled={busy}>
          {hasConflict ? 'Overwrite it' : 'Save state'}
        </button>
      </div>
    </Form>
  );
}
