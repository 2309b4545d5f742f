import type { ApprovalAnswer } from 'nestjs-agui/client';
import type { ReactNode } from 'react';
import { isSameJson } from '../model/format.js';
import { useDraft } from '../model/saved.js';
import { Fields } from '../ui/fields.js';
import { PromptCard, type Request } from './prompt-card.js';
import { SchemaField } from './schema-field.js';
import type { Schema } from './schema.js';

interface ApprovalFormProps {
  request: Request;
  draftName: string;
  tool?: string;
  args: unknown;
  /** Left out if the arguments cannot be edited. */
  argsSchema?: Schema;
  takesReason: boolean;
  /** Resolves to whether the server accepted it. */
  onDecide: (answer: ApprovalAnswer) => Promise<boolean>;
  children?: ReactNode;
}

export function ApprovalForm(props: ApprovalFormProps): ReactNode {
  const { request, draftName, tool, args, argsSchema, takesReason, onDecide, children } = props;
  const [typed = {}, setTyped] = useDraft<Omit<ApprovalAnswer, 'approved'>>(draftName);
  const { reason, editedArgs } = typed;
  const editing = editedArgs !== undefined;

  const decide = async (approved: boolean): Promise<void> => {
    const isEdited = approved && !isSameJson(editedArgs, args);
    if (await onDecide({ approved, reason, editedArgs: isEdited ? editedArgs : undefined })) setTyped(undefined);
  };
  return (
    <PromptCard icon="shield" title="Approval needed" subject={tool} request={request} onSubmit={() => decide(true)}>
      {children}
      {editing && argsSchema ? (
        <SchemaField
          schema={argsSchema}
          required
          value={editedArgs}
          onChange={(value) => setTyped({ reason, editedArgs: value ?? {} })}
        />
      ) : (
        args !== undefined && <Fields value={args} />
      )}
      {takesReason && (
        <SchemaField
          name="note"
          schema={{ type: 'string', title: 'Reason for your decision' }}
          required={false}
          value={reason}
          onChange={(value) => setTyped({ editedArgs, reason: value as string | undefined })}
        />
      )}
      <div className="buttons">
        {argsSchema && (
          <button
            type="button"
            className="quiet"
            onClick={() => setTyped({ reason, editedArgs: editing ? undefined : (args ?? {}) })}
          >
            {editing ? 'Use the original' : 'Edit arguments'}
          </button>
        )}
        <button type="button" onClick={() => void decide(false)}>
          Reject
        </button>
        <button className="primary">Approve</button>
      </div>
    </PromptCard>
  );
}
