import { AssistantRuntimeProvider, AuiConfig, Tools, defineToolkit } from '@assistant-ui/react';
import { useAgUiRuntime } from '@assistant-ui/react-ag-ui';
import type { ReactElement } from 'react';
import { createRoot } from 'react-dom/client';
import { z } from 'zod';
import '../page.css';
import { agentName, headers, threadId } from '../session';
import { StoredThreadAgent } from './stored-thread-agent';
import { Thread } from './thread';

const agent = new StoredThreadAgent({ url: '/agui', agent: agentName, threadId, headers, transcript: 'full' });

const toolkit = defineToolkit({
  set_title: {
    type: 'frontend',
    description: 'Set the title of the page',
    parameters: z.object({ title: z.string() }),
    execute: async ({ title }) => {
      document.title = title;
      return 'The title is set.';
    },
    renderText: { running: 'Setting the title', complete: 'Set the title' },
  },
});

function App(): ReactElement {
  const runtime = useAgUiRuntime({ agent, adapters: { history: agent.history } });
  return (
    <AssistantRuntimeProvider runtime={runtime} config={AuiConfig({ tools: Tools({ toolkit }) })}>
      <Thread />
    </AssistantRuntimeProvider>
  );
}

createRoot(document.getElementById('root')!).render(<App />);
