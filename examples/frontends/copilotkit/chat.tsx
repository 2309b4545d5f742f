import {
  contentToText,
  CopilotChat,
  CopilotChatAssistantMessage,
  useAgent,
  useCopilotKit,
  useFrontendTool,
  useInterrupt,
  type UserMessage,
} from '@copilotkit/react-core/v2';
import type { ComponentProps, ReactElement } from 'react';
import { z } from 'zod';
import { threadId } from '../session';

export function Chat(): ReactElement {
  useFrontendTool({
    name: 'set_title',
    description: 'Set the title of the page',
    parameters: z.object({ title: z.string() }),
    handler: async ({ title }) => {
      document.title = title;
      return 'The title is set.';
    },
  });

  useInterrupt({
    render: ({ interrupts, resolve }) => (
      <>
        {interrupts.map(({ id, message }) => (
          <p key={id} className="approval">
            {message} <button onClick={() => void resolve({ approved: true }, id)}>Approve</button>{' '}
            <button onClick={() => void resolve({ approved: false }, id)}>Deny</button>
          </p>
        ))}
      </>
    ),
  });

  const onEditMessage = useEditMessage();
  return (
    <CopilotChat
      threadId={threadId}
      messageView={{ userMessage: { onEditMessage }, assistantMessage: { markdownRenderer: Markdown } }}
    />
  );
}

/** A transcript that ends on a stored message with new text is an edit: the server branches from there. */
function useEditMessage(): (props: { message: UserMessage }) => void {
  const { copilotkit } = useCopilotKit();
  const { agent } = useAgent({ updates: [] });
  return ({ message }) => {
    const content = prompt('Edit your message', contentToText(message.content));
    if (!content) return;
    const index = agent.messages.findIndex(({ id }) => id === message.id);
    agent.setMessages([...agent.messages.slice(0, index), { ...message, content }]);
    void copilotkit.runAgent({ agent });
  };
}

/** Renders anew on each change: with rehype-harden 1.1.12, the stock renderer shows only a paragraph's first chunk. */
function Markdown(props: ComponentProps<typeof CopilotChatAssistantMessage.MarkdownRenderer>): ReactElement {
  return <CopilotChatAssistantMessage.MarkdownRenderer key={props.content} mode="static" {...props} />;
}
