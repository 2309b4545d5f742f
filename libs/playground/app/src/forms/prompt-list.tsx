import type { ReactNode } from 'react';
import { focusComposer } from '../chat/composer.js';
import type { Prompt, Reply } from '../model/prompts.js';
import { useBusy, useConversation, useView } from '../ui/conversation-context.js';
import { FrontendToolForm } from './frontend-tool-form.js';
import { InterruptForm } from './interrupt-forms.js';

/** Answered forms are hidden rather than removed, so that a refused answer comes back as it was typed. */
export function PromptList(): ReactNode {
  const prompts = useView((view) => view.prompts);
  const busy = useBusy();
  const answered = prompts.filter(({ reply }) => reply).length;
  return (
    prompts.length > 0 && (
      <fieldset className="prompts" disabled={busy}>
        {prompts.map((prompt) => (
          <div key={prompt.id} hidden={Boolean(prompt.reply)}>
            <PromptForm prompt={prompt} />
          </div>
        ))}
        {answered < prompts.length && prompts.length > 1 && (
          <p className="hint">
            {answered} of {prompts.length} answered. The run continues after the last.
          </p>
        )}
      </fieldset>
    )
  );
}

function PromptForm({ prompt }: { prompt: Prompt }): ReactNode {
  const conversation = useConversation();
  const onReply = (reply: Reply): void => {
    conversation.reply(prompt, reply);
    focusComposer();
  };
  return prompt.interrupt ? (
    <InterruptForm interrupt={prompt.interrupt} call={prompt.call} onReply={onReply} />
  ) : (
    <FrontendToolForm call={prompt.call} onReply={onReply} />
  );
}
