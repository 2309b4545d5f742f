import { useAgent, useAgentContext, useFrontendTool, useHumanInTheLoop } from '@copilotkit/react-core/v2';
import type { ReactNode } from 'react';
import { z } from 'zod';

// What this page offers to the agent, and what it shows of the agent's state. Replace it with your own.

export function useTools(): void {
  useAgentContext({ description: "The user's language", value: navigator.language });

  useFrontendTool({
    name: 'set_title',
    description: 'Set the title of the page',
    parameters: z.object({ title: z.string() }),
    handler: async ({ title }) => {
      document.title = title;
      return 'The title is set.';
    },
  });

  useHumanInTheLoop({
    name: 'confirm_action',
    description: 'Ask the user to confirm an action',
    parameters: z.object({ question: z.string() }),
    render: ({ args, respond, result }) =>
      respond ? (
        <section className="card prompt" aria-label="Confirmation">
          <h2>{args.question}</h2>
          <div className="buttons">
            <button className="button primary" onClick={() => void respond('Yes')}>
              Yes
            </button>
            <button className="button" onClick={() => void respond('No')}>
              No
            </button>
          </div>
        </section>
      ) : (
        <p className="hint">
          {args.question} {result}
        </p>
      ),
  });
}

export function SelectedOrder(): ReactNode {
  const { selectedOrder: order } = useAgent().agent.state as { selectedOrder?: { id: string; status: string } };
  return (
    order && (
      <span className="badge">
        {order.id}: {order.status}
      </span>
    )
  );
}
