import type { Interrupt } from '@ag-ui/client';
import type { ReactNode } from 'react';
import { approversOf } from '../model/approvers.js';
import { useDraft } from '../model/saved.js';
import { Fields } from '../ui/fields.js';
import { ApprovalForm } from './approval-form.js';
import { PromptCard } from './prompt-card.js';
import { SchemaField } from './schema-field.js';
import { initialValue, type Schema } from './schema.js';

interface InterruptFormProps {
  interrupt: Interrupt;
  draftName: string;
  tool?: string;
  args: unknown;
  /** Both resolve to whether the server accepted it. */
  onAnswer: (payload: unknown) => Promise<boolean>;
  onDismiss: () => Promise<boolean>;
}

const APPROVAL_FIELDS = ['approved', 'reason', 'editedArgs'];

export function InterruptForm(props: InterruptFormProps): ReactNode {
  const { interrupt, draftName, tool, args, onAnswer } = props;
  const approvers = approversOf(interrupt);
  if (approvers) return <OthersApproval {...props} approvers={approvers} />;
  const { properties = {} }: Schema = interrupt.responseSchema ?? {};
  const isApproval = 'approved' in properties && Object.keys(properties).every((key) => APPROVAL_FIELDS.includes(key));
  if (!isApproval) return <QuestionForm {...props} />;
  return (
    <ApprovalForm
      {...{ draftName, tool, args }}
      request={interrupt}
      argsSchema={properties.editedArgs}
      takesReason={'reason' in properties}
      onDecide={onAnswer}
    />
  );
}

function OthersApproval({
  interrupt,
  approvers,
  tool,
  args,
  onDismiss,
}: InterruptFormProps & { approvers: string[] }): ReactNode {
  return (
    <PromptCard icon="clock" title="Waiting for approval" subject={tool} request={interrupt} onSubmit={onDismiss}>
      {args !== undefined && <Fields value={args} />}
      <p className="hint">
        Someone else with the role <b>{approvers.join(' or ')}</b> decides. The thread then goes on by itself.
      </p>
      <div className="buttons">
        <button>Withdraw</button>
      </div>
    </PromptCard>
  );
}

function QuestionForm({ interrupt, draftName, tool, onAnswer, onDismiss }: InterruptFormProps): ReactNode {
  const schema: Schema = interrupt.responseSchema ?? {};
  const [{ answer } = { answer: initialValue(schema) }, setTyped] = useDraft<{ answer: unknown }>(draftName);
  const forgetAfter = (request: Promise<boolean>): void => void request.then((isDone) => isDone && setTyped(undefined));
  return (
    <PromptCard
      icon="question"
      title="Question"
      subject={tool}
      request={interrupt}
      onSubmit={() => forgetAfter(onAnswer(answer))}
    >
      <SchemaField
        schema={schema}
        required={Boolean(interrupt.responseSchema)}
        value={answer}
        onChange={(value) => setTyped({ answer: value })}
      />
      <div className="buttons">
        <button type="button" onClick={() => forgetAfter(onDismiss())}>
          Skip
        </button>
        <button className="primary">Submit</button>
      </div>
    </PromptCard>
  );
}
