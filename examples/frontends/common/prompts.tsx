import type { Interrupt, Message, ToolCall } from '@ag-ui/client';
import type { AguiConversation, ConversationSnapshot } from 'nestjs-agui/client';
import type { ReactElement, ReactNode } from 'react';
import { QuestionForm } from './question-form';

interface PromptsProps {
  conversation: AguiConversation;
  snapshot: ConversationSnapshot;
}

/** The approvals and questions that the thread waits for. Each stays until the server has accepted its answer. */
export function Prompts({ conversation, snapshot: { interrupts, messages } }: PromptsProps): ReactNode {
  return interrupts.map((interrupt) => (
    <Prompt
      key={interrupt.id}
      interrupt={interrupt}
      messages={messages}
      onAnswer={(payload) => void conversation.answer(interrupt.id, payload)}
      onDismiss={() => void conversation.dismiss(interrupt.id)}
    />
  ));
}

interface PromptProps {
  interrupt: Interrupt;
  /** They hold the call that an approval is for. */
  messages: Message[];
  onAnswer: (payload: unknown) => void;
  onDismiss: () => void;
}

export function Prompt({ interrupt, messages, onAnswer, onDismiss }: PromptProps): ReactElement {
  const isApproval = interrupt.reason === 'tool_call';
  const call = messages
    .flatMap((message) => (message.role === 'assistant' && message.toolCalls) || [])
    .find(({ id }) => id === interrupt.toolCallId);
  return (
    <section className="card prompt" aria-label={isApproval ? 'Approval' : 'Question'}>
      <h2>{interrupt.message ?? 'The agent needs your answer.'}</h2>
      {isApproval ? (
        <Approval
          call={call}
          approvers={interrupt.metadata?.approvers as string[] | undefined}
          onAnswer={onAnswer}
          onDismiss={onDismiss}
        />
      ) : (
        <QuestionForm schema={interrupt.responseSchema} onAnswer={onAnswer} onDismiss={onDismiss} />
      )}
    </section>
  );
}

interface ApprovalProps extends Pick<PromptProps, 'onAnswer' | 'onDismiss'> {
  call?: ToolCall;
  /** The roles that decide, unless the user does. */
  approvers?: string[];
}

function Approval({ call, approvers, onAnswer, onDismiss }: ApprovalProps): ReactElement {
  return (
    <>
      {call && <Arguments json={call.function.arguments} />}
      {approvers && <p>This waits for someone else: {approvers.join(' or ')}.</p>}
      <div className="buttons">
        {approvers ? (
          <button className="button" onClick={onDismiss}>
            Withdraw
          </button>
        ) : (
          <>
            <button className="button primary" onClick={() => onAnswer({ approved: true })}>
              Approve
            </button>
            <button className="button" onClick={() => onAnswer({ approved: false })}>
              Deny
            </button>
          </>
        )}
      </div>
    </>
  );
}

function Arguments({ json }: { json: string }): ReactElement {
  const entries = entriesOf(json);
  if (!entries) return <pre>{json}</pre>;
  return (
    <dl>
      {entries.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{typeof value === 'string' ? value : JSON.stringify(value, null, 2)}</dd>
        </div>
      ))}
    </dl>
  );
}

/** A model can write arguments that are no JSON object. */
function entriesOf(json: string): [string, unknown][] | undefined {
  try {
    const value: unknown = JSON.parse(json);
    return value && typeof value === 'object' ? Object.entries(value) : undefined;
  } catch {
    return undefined;
  }
}
