import { Agent, tool } from '@openai/agents';
import { AguiAgent, type AguiRun } from 'nestjs-agui';
import { OpenAiAgentsAdapter, type OpenAiAgentsOptions } from 'nestjs-agui/openai-agents';
import { z } from 'zod';

@AguiAgent({ name: 'assistant', adapter: OpenAiAgentsAdapter })
export class AssistantAgent {
  create(run: AguiRun): Agent {
    return new Agent({ name: 'assistant', instructions: `You help user ${run.user.id}.` });
  }
}

interface Caller {
  userId: string;
}

const closeAccount = tool<z.ZodObject<{ reason: z.ZodString }>, Caller>({
  name: 'close_account',
  description: "Close the user's account",
  parameters: z.object({ reason: z.string() }),
  needsApproval: true,
  execute: ({ reason }, runContext) => `Closed the account of ${runContext?.context.userId}: ${reason}`,
});

const accounts = new Agent<Caller>({ name: 'accounts', instructions: 'Manage accounts.', tools: [closeAccount] });
const triage = new Agent<Caller>({ name: 'triage', instructions: 'Route the request.', handoffs: [accounts] });

const options: OpenAiAgentsOptions = {
  maxTurns: 20,
  modelSettings: { reasoning: { summary: 'auto' } },
  context: (run): Caller => ({ userId: run.user.id }),
};

@AguiAgent({ name: 'helpdesk', adapter: OpenAiAgentsAdapter, options })
export class HelpdeskAgent {
  create(): Agent<Caller> {
    return triage;
  }
}
