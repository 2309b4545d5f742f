import type { ReactNode } from 'react';
import { focusComposer } from '../chat/composer.js';
import type { FrontendCall } from '../model/frontend-calls.js';
import { useDraft } from '../model/saved.js';
import { CONFIRM_ACTION } from '../model/settings.js';
import { useConversation } from '../ui/conversation-context.js';
import { Fields } from '../ui/fields.js';
import { PromptCard } from './prompt-card.js';
import { propertyOf } from './schema.js';

export function FrontendToolForm({ call }: { call: FrontendCall }): ReactNode {
  const question = propertyOf(call.args, 'question');
  const isConfirmation = call.name === CONFIRM_ACTION.name && typeof question === 'string';
  return isConfirmation ? <Confirmation call={call} question={question} /> : <ResultByHand call={call} />;
}

function Confirmation({ call, question }: { call: FrontendCall; question: string }): ReactNode {
  const answer = (confirmed: boolean): void => {
    call.succeed({ confirmed });
    focusComposer();
  };
  return (
    <PromptCard icon="question" title="Please confirm" onSubmit={() => answer(true)}>
      <p dir="auto">{question}</p>
      <div className="buttons">
        <button type="button" onClick={() => answer(false)}>
          Decline
        </button>
        <button className="primary">Confirm</button>
      </div>
    </PromptCard>
  );
}

function ResultByHand({ call }: { call: FrontendCall }): ReactNode {
  const [result = '', setResult] = useDraft<string>(`result:${useConversation().threadId}:${call.id}`);
  const answer = (how: 'succeed' | 'fail'): void => {
    call[how](result);
    setResult(undefined);
    focusComposer();
  };
  return (
    <PromptCard icon="tool" title="Frontend tool" subject={call.name} onSubmit={() => answer('succeed')}>
      <Fields value={call.args} />
      <label className="field">
        Result
        <textarea
          className="code"
          placeholder="Text or JSON"
          required
          value={result}
          onChange={({ target }) => setResult(target.value)}
        />
      </label>
      <div className="buttons">
        <button type="button" disabled={!result} onClick={() => answer('fail')}>
          Send as error
        </button>
        <button className="primary">Send result</button>
      </div>
    </PromptCard>
  );
}
