import { useCopilotKit, type CopilotKitContextValue, type CopilotKitCore } from '@copilotkit/react-core/v2';
import type { FrontendTool } from 'nestjs-agui/client';
import { useEffect, useMemo, useState } from 'react';
import { z } from 'zod';
import { agentName } from '../common/session';
import { useOpenChat, type Chat, type ChatConfig } from '../common/use-open-chat';

/** Opens the conversation with what CopilotKit's hooks have registered, and shows it to those hooks. */
export function useCopilotKitChat(): { chat: Chat; context: CopilotKitContextValue } {
  const provided = useCopilotKit();
  const { copilotkit } = provided;
  const [runningCallId, setRunningCallId] = useState<string>();

  const config = useMemo(
    (): ChatConfig => ({
      url: '/agui',
      headers: () => copilotkit.resolveHeaders(),
      tools: () => toolsOf(copilotkit, setRunningCallId),
      parameters: () => ({
        context: copilotkit.getContextForAgent(agentName),
        forwardedProps: copilotkit.getPropertiesForAgent(agentName),
      }),
    }),
    [copilotkit],
  );
  const chat = useOpenChat(config);

  // For useAgent().
  const agent = copilotkit.agents[agentName];
  const { state } = chat.snapshot;
  useEffect(() => agent?.setState(state), [agent, state]);

  // useHumanInTheLoop offers `respond` only for a call in this set.
  const executingToolCallIds = useMemo(() => new Set(runningCallId ? [runningCallId] : []), [runningCallId]);
  const context = useMemo(() => ({ ...provided, executingToolCallIds }), [provided, executingToolCallIds]);
  return { chat, context };
}

function toolsOf(copilotkit: CopilotKitCore, setRunning: (toolCallId?: string) => void): FrontendTool[] {
  return copilotkit.tools
    .filter(({ available, agentId = agentName }) => available !== false && agentId === agentName)
    .map(({ name, description = '', parameters = z.object({}), handler, type, reconnectBehavior }) => ({
      name,
      description,
      parameters: z.toJSONSchema(parameters as z.ZodType, { io: 'input' }),
      idempotent: type === 'human-in-the-loop' || reconnectBehavior === 'resume-pending',
      execute: async (args, { toolCallId: id, signal }) => {
        const toolCall = { id, type: 'function' as const, function: { name, arguments: JSON.stringify(args) } };
        setRunning(id);
        try {
          return await handler?.(z.parse(parameters as z.ZodType, args), { toolCall, signal });
        } finally {
          setRunning(undefined);
        }
      },
    }));
}
