import type { Interrupt, ResumeEntry, ToolCall } from '@ag-ui/client';
import { useState, type ReactNode } from 'react';
import { parseOrText } from '../model/format.js';
import { Fields } from '../ui/fields.js';
import { PromptCard } from './prompt-card.js';
import { SchemaField } from './schema-field.js';
import { initialValue, type Schema } from './schema.js';

interface InterruptFormProps {
  interrupt: Interrupt;
  call?: ToolCall;
  onReply: (entry: ResumeEntry) => void;
}

const APPROVAL_FIELDS = ['approved', 'reason', 'editedArgs'];

export function InterruptForm(props: InterruptFormProps): ReactNode {
  const schema: Schema = props.interrupt.responseSchema ?? {};
  const fields = Object.keys(schema.properties ?? {});
  const isApproval = fields.includes('approved') && fields.every((name) => APPROVAL_FIELDS.includes(name));
  return isApproval ? <Approval {...props} schema={schema} /> : <QuestionForm {...props} schema={schema} />;
}

function Approval({ interrupt, call, schema, onReply }: InterruptFormProps & { schema: Schema }): ReactNode {
  const args = call && parseOrText(call.function.arguments);
  const { reason: reasonSchema, editedArgs: argsSchema } = schema.properties!;
  const [editedArgs, setEditedArgs] = useState(args);
  const [editing, setEditing] = useState(false);
  const [reason, setReason] = useState<unknown>();

  const decide = (approved: boolean): void => {
    const payload = { approved, reason, editedArgs: approved && editing ? editedArgs : undefined };
    onReply({ interruptId: interrupt.id, status: 'resolved', payload });
  };
  return (
    <PromptCard
      icon="shield"
      title="Approval needed"
      subject={call?.function.name}
      interrupt={interrupt}
      onSubmit={() => decide(true)}
    >
      {editing ? (
        <SchemaField schema={argsSchema} required value={editedArgs} onChange={setEditedArgs} />
      ) : (
        call && <Fields value={args} />
      )}
      {reasonSchema && (
        <SchemaField
          name="note"
          schema={{ type: 'string', title: 'Reason for your decision' }}
          required={false}
          value={reason}
          onChange={setReason}
        />
      )}
      <div className="buttons">
        {argsSchema && (
          <button type="button" className="quiet" onClick={() => setEditing(!editing)}>
            {editing ? 'Use the original' : 'Edit arguments'}
          </button>
        )}
        <button type="button" onClick={() => decide(false)}>
          Reject
        </button>
        <button className="primary">Approve</button>
      </div>
    </PromptCard>
  );
}

function QuestionForm({ interrupt, call, schema, onReply }: InterruptFormProps & { schema: Schema }): ReactNode {
  const [answer, setAnswer] = useState(() => initialValue(schema));
  const submit = (): void => onReply({ interruptId: interrupt.id, status: 'resolved', payload: answer });
  return (
    <PromptCard icon="question" title="Question" subject={call?.function.name} interrupt={interrupt} onSubmit={submit}>
      <SchemaField schema={schema} required={Boolean(interrupt.responseSchema)} value={answer} onChange={setAnswer} />
      <div className="buttons">
        <button type="button" onClick={() => onReply({ interruptId: interrupt.id, status: 'cancelled' })}>
          Skip
        </button>
        <button className="primary">Submit</button>
      </div>
    </PromptCard>
  );
}
