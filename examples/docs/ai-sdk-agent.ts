import { openai } from '@ai-sdk/openai';
import { isStepCount, tool, ToolLoopAgent } from 'ai';
import { AguiAgent, type AguiRun } from 'nestjs-agui';
import { agentTool, AiSdkAdapter, type AiSdkOptions } from 'nestjs-agui/ai-sdk';
import { z } from 'zod';

@AguiAgent({ name: 'support', adapter: AiSdkAdapter })
export class SupportAgent {
  create() {
    return new ToolLoopAgent({
      model: openai('gpt-5'),
      instructions: 'Help with orders.',
      providerOptions: { openai: { store: false } },
    });
  }
}

const options: AiSdkOptions = (run: AguiRun) => ({
  stopWhen: isStepCount(8),
  timeout: { totalMs: 120_000 },
  runtimeContext: { userId: run.user.id },
});

const cancelOrder = tool({
  description: 'Cancel an order',
  inputSchema: z.object({ orderId: z.string() }),
  execute: ({ orderId }) => `Cancelled ${orderId}.`,
});

const clerk = new ToolLoopAgent({
  id: 'clerk',
  model: openai('gpt-5'),
  tools: { cancelOrder },
  toolApproval: { cancelOrder: 'user-approval' },
});

@AguiAgent({ name: 'manager', adapter: AiSdkAdapter, options })
export class ManagerAgent {
  create() {
    return new ToolLoopAgent({
      model: openai('gpt-5'),
      tools: { askClerk: agentTool(clerk, { description: 'Have the clerk change an order' }) },
    });
  }
}
