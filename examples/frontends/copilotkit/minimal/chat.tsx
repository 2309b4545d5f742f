import { CopilotChat, useAgent, useFrontendTool, useInterrupt } from '@copilotkit/react-core/v2';
import { useEffect, useState, type ReactElement } from 'react';
import { z } from 'zod';
import { Prompt } from '../../common/prompts';
import { Markdown } from '../markdown';
import { withoutSubagents } from '../without-subagents';

const input = { textArea: { 'aria-label': 'Message' } };
const messageView = {
  transformMessages: withoutSubagents,
  userMessage: { messageRenderer: 'bubble' },
  assistantMessage: { markdownRenderer: Markdown },
};

export function Chat({ threadId }: { threadId: string }): ReactElement {
  const { agent } = useAgent({ updates: [] });
  const [error, setError] = useState<Error>();

  useFrontendTool({
    name: 'set_title',
    description: 'Set the title of the page',
    parameters: z.object({ title: z.string() }),
    reconnectBehavior: 'resume-pending',
    handler: async ({ title }) => {
      document.title = title;
      return 'The title is set.';
    },
  });

  useInterrupt({
    render: ({ interrupts, resolve, cancel }) => (
      <>
        {interrupts.map((interrupt) => (
          <Prompt
            key={interrupt.id}
            interrupt={interrupt}
            messages={agent.messages}
            onAnswer={(payload) => void resolve(payload, interrupt.id)}
            onDismiss={() => void cancel(interrupt.id)}
          />
        ))}
      </>
    ),
  });

  useEffect(() => {
    return agent.subscribe({
      onRunStartedEvent: () => setError(undefined),
      // The agent sends nothing else while it remembers an interrupt. The server asks again if an answer is due.
      onRunFinalized: () => void (agent.pendingInterrupts = []),
    }).unsubscribe;
  }, [agent]);

  return (
    <main style={{ display: 'grid', gridTemplate: 'auto minmax(0, 1fr) / minmax(0, 1fr)', height: '100dvh' }}>
      <div role="alert">
        {error && (
          <div className="notice">
            {error.message}
            <button className="button" onClick={() => location.reload()}>
              Reload the chat
            </button>
          </div>
        )}
      </div>
      <CopilotChat
        threadId={threadId}
        onError={(event) => setError('error' in event ? event.error : undefined)}
        labels={{ chatInputToolbarSendButtonLabel: 'Send' }}
        input={input}
        messageView={messageView}
      />
    </main>
  );
}
