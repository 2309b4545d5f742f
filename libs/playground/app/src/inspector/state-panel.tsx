import { useState, type ReactNode } from 'react';
import { JsonInput } from '../forms/json-input.js';
import { errorText } from '../model/format.js';
import { useBusy, useConversation, useView } from '../ui/conversation-context.js';
import { Form } from '../ui/form.js';
import { Json } from '../ui/json.js';
import { ErrorNotice } from '../ui/notice.js';

export function StatePanel(): ReactNode {
  const state = useView((view) => view.state);
  const [editing, setEditing] = useState<boolean>();
  return (
    <section className="section">
      <h2>Shared state</h2>
      <p className="hint">Follows the agent's changes live, and is sent with each run.</p>
      {editing ? (
        <StateEditor initial={state} onClose={() => setEditing(false)} />
      ) : (
        <>
          <Json value={state} />
          <div className="buttons">
            <button type="button" autoFocus={editing === false} onClick={() => setEditing(true)}>
              Edit state
            </button>
          </div>
        </>
      )}
    </section>
  );
}

function StateEditor({ initial, onClose }: { initial: unknown; onClose: () => void }): ReactNode {
  const conversation = useConversation();
  const busy = useBusy();
  const [draft, setDraft] = useState(initial);
  const [problem, setProblem] = useState<string>();
  return (
    <Form
      className="stack"
      onSubmit={() =>
        conversation.setState(draft ?? {}).then(onClose, (error: unknown) => setProblem(errorText(error)))
      }
    >
      <JsonInput aria-label="State as JSON" autoFocus initial={initial} onChange={setDraft} />
      {problem && <ErrorNotice message={problem} />}
      <div className="buttons">
        {busy && <small>Save once the run has ended.</small>}
        <button type="button" onClick={onClose}>
          Cancel
        </button>
        <button className="primary" disabled={busy}>
          Save state
        </button>
      </div>
    </Form>
  );
}
