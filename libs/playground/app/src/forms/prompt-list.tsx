import type { Interrupt } from '@ag-ui/client';
import { useState, type ReactNode } from 'react';
import { focusComposer } from '../chat/composer.js';
import { parseOrText } from '../model/format.js';
import { useBusy, useConversation, useView } from '../ui/conversation-context.js';
import { FrontendToolForm } from './frontend-tool-form.js';
import { InterruptForm } from './interrupt-forms.js';

/** All that the thread waits for from this page. */
export function PromptList(): ReactNode {
  const interrupts = useView((view) => view.interrupts);
  const call = useView((view) => view.frontendCall);
  const busy = useBusy();
  return (
    (interrupts.length > 0 || call) && (
      <fieldset className="prompts" disabled={busy}>
        {call && <FrontendToolForm key={call.id} call={call} />}
        {interrupts.map((interrupt) => (
          <InterruptPrompt key={interrupt.id} interrupt={interrupt} />
        ))}
      </fieldset>
    )
  );
}

function InterruptPrompt({ interrupt }: { interrupt: Interrupt }): ReactNode {
  const conversation = useConversation();
  const turns = useView((view) => view.turns);
  const isBehindCall = useView(({ frontendCall }) => frontendCall !== undefined);
  const [sending, setSending] = useState(false);
  const call = turns
    .flatMap(({ messages }) => messages.flatMap((m) => (m.role === 'assistant' && m.toolCalls) || []))
    .findLast(({ id }) => id === interrupt.toolCallId);

  const send = (request: Promise<boolean>): Promise<boolean> => {
    focusComposer();
    setSending(true);
    return request.finally(() => setSending(false));
  };
  if (sending && isBehindCall) return <p className="hint">Your answer is sent once the request above has its own.</p>;
  return (
    <InterruptForm
      interrupt={interrupt}
      draftName={`answer:${conversation.threadId}:${interrupt.id}`}
      tool={call?.function.name}
      args={call && parseOrText(call.function.arguments)}
      onAnswer={(payload) => send(conversation.answer(interrupt, payload))}
      onDismiss={() => send(conversation.dismiss(interrupt))}
    />
  );
}
