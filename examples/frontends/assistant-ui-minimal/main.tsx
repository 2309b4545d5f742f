import {
  AssistantRuntimeProvider,
  ComposerPrimitive,
  MessagePrimitive,
  ThreadPrimitive,
  type ToolCallMessagePartProps,
} from '@assistant-ui/react';
import { useAgUiRuntime } from '@assistant-ui/react-ag-ui';
import { AguiHttpAgent } from 'nestjs-agui/client';
import { useState, type ReactElement, type ReactNode } from 'react';
import { createRoot } from 'react-dom/client';
import { agentName, connectionFor } from '../common/session';
import { SignedIn } from '../common/sign-in';
import '../common/theme.css';

function Chat({ token }: { token: string }): ReactElement {
  const [agent] = useState(() => new AguiHttpAgent({ ...connectionFor(token), agent: agentName, transcript: 'full' }));
  const runtime = useAgUiRuntime({ agent });
  return (
    <AssistantRuntimeProvider runtime={runtime}>
      <ThreadPrimitive.Root className="card">
        <ThreadPrimitive.Messages>
          {() => <MessagePrimitive.Parts components={{ tools: { Fallback: Approval } }} />}
        </ThreadPrimitive.Messages>
        <ComposerPrimitive.Root>
          <ComposerPrimitive.Input aria-label="Message" />
          <ComposerPrimitive.Send className="button primary">Send</ComposerPrimitive.Send>
        </ComposerPrimitive.Root>
      </ThreadPrimitive.Root>
    </AssistantRuntimeProvider>
  );
}

function Approval({ toolName, argsText, approval, respondToApproval }: ToolCallMessagePartProps): ReactNode {
  if (!approval || approval.approved !== undefined || approval.resolution) return null;
  return (
    <p>
      Run {toolName} with {argsText}?{' '}
      <button onClick={() => void respondToApproval({ approved: true })}>Approve</button>{' '}
      <button onClick={() => void respondToApproval({ approved: false })}>Deny</button>
    </p>
  );
}

createRoot(document.getElementById('root')!).render(<SignedIn>{(token) => <Chat token={token} />}</SignedIn>);
