import { CopilotKitProvider } from '@copilotkit/react-core/v2';
import '@copilotkit/react-core/v2/styles.css';
import type { ReactElement } from 'react';
import { createRoot } from 'react-dom/client';
import '../../common/layout.css';
import { addressOf, agentName, threadInAddress } from '../../common/session';
import { SignedIn } from '../../common/sign-in';
import '../../common/theme.css';
import { followColorScheme } from '../color-scheme';
import { Chat } from './chat';

const threadId = threadInAddress() ?? crypto.randomUUID();
history.replaceState(null, '', addressOf(threadId));
followColorScheme();

function App({ token }: { token: string }): ReactElement {
  const headers = { Authorization: `Bearer ${token}` };
  return (
    <CopilotKitProvider runtimeUrl="/copilotkit" agentId={agentName} headers={headers} enableInspector={false}>
      <Chat threadId={threadId} />
    </CopilotKitProvider>
  );
}

createRoot(document.getElementById('root')!).render(<SignedIn>{(token) => <App token={token} />}</SignedIn>);
