import type { ToolCall, ToolMessage } from '@ag-ui/client';
import { useState, type ReactNode } from 'react';
import { parseOrText } from '../model/format.js';
import { toolReply } from '../model/prompts.js';
import { CONFIRM_ACTION } from '../model/settings.js';
import { Fields } from '../ui/fields.js';
import { PromptCard } from './prompt-card.js';
import { propertyOf } from './schema.js';

interface FrontendToolProps {
  call: ToolCall;
  onReply: (result: ToolMessage) => void;
}

export function FrontendToolForm(props: FrontendToolProps): ReactNode {
  const { name, arguments: args } = props.call.function;
  const question = propertyOf(parseOrText(args), 'question');
  const isConfirmation = name === CONFIRM_ACTION.name && typeof question === 'string';
  return isConfirmation ? <Confirmation {...props} question={question} /> : <ResultByHand {...props} />;
}

function Confirmation({ call, question, onReply }: FrontendToolProps & { question: string }): ReactNode {
  const answer = (confirmed: boolean): void => onReply(toolReply(call, JSON.stringify({ confirmed })));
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

function ResultByHand({ call, onReply }: FrontendToolProps): ReactNode {
  const [result, setResult] = useState('');
  return (
    <PromptCard
      icon="tool"
      title="Frontend tool"
      subject={call.function.name}
      onSubmit={() => onReply(toolReply(call, result))}
    >
      <Fields value={parseOrText(call.function.arguments)} />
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
        <button type="button" disabled={!result} onClick={() => onReply(toolReply(call, result, result))}>
          Send as error
        </button>
        <button className="primary">Send result</button>
      </div>
    </PromptCard>
  );
}
