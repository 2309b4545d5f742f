import { CopilotKitProvider } from '@copilotkit/react-core/v2';
import '@copilotkit/react-core/v2/styles.css';
import { StrictMode } from 'react';
import { createRoot } from 'react-dom/client';
import '../common/layout.css';
import { agentName } from '../common/session';
import { SignedIn } from '../common/sign-in';
import '../common/theme.css';
import { App } from './app';
import './chat.css';
import { followColorScheme } from './color-scheme';
import { activityRenderers } from './notes';

followColorScheme();

createRoot(document.getElementById('root')!).render(
  <StrictMode>
    <SignedIn>
      {(token) => (
        <CopilotKitProvider
          runtimeUrl="/copilotkit"
          agentId={agentName}
          headers={{ Authorization: `Bearer ${token}` }}
          renderActivityMessages={activityRenderers}
          enableInspector={false}
        >
          <App />
        </CopilotKitProvider>
      )}
    </SignedIn>
  </StrictMode>,
);
