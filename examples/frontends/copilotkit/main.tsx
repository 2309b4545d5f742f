import { CopilotKitProvider } from '@copilotkit/react-core/v2';
import '@copilotkit/react-core/v2/styles.css';
import { createRoot } from 'react-dom/client';
import '../page.css';
import { agentName, headers } from '../session';
import { Chat } from './chat';
import { Threads } from './threads';

createRoot(document.getElementById('root')!).render(
  <CopilotKitProvider runtimeUrl="/copilotkit" agentId={agentName} headers={headers} enableInspector={false}>
    <Threads />
    <Chat />
  </CopilotKitProvider>,
);
