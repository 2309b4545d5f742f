import type { AgentCapabilities } from '@ag-ui/client';
import type { ReactNode } from 'react';
import { useConversation } from '../ui/conversation-context.js';
import { Icon } from '../ui/icon.js';

export function Welcome({ capabilities = {} }: { capabilities?: AgentCapabilities }): ReactNode {
  const { identity, tools, state, reasoning, multimodal, humanInTheLoop, multiAgent } = capabilities;
  const features = {
    Tools: tools?.supported,
    'Frontend tools': tools?.clientProvided,
    Approvals: humanInTheLoop?.approvals,
    'Shared state': state?.snapshots,
    Reasoning: reasoning?.supported,
    Subagents: multiAgent?.supported,
    Images: multimodal?.input?.image,
    Documents: multimodal?.input?.pdf,
  };
  return (
    <div className="welcome">
      <span className="logo">
        <Icon name="logo" />
      </span>
      <h2>{useConversation().agentName}</h2>
      <p>{identity?.description ?? 'Send a message to start a thread.'}</p>
      <ul aria-label="Capabilities">
        {Object.entries(features).map(([name, offered]) => offered && <li key={name}>{name}</li>)}
      </ul>
    </div>
  );
}
