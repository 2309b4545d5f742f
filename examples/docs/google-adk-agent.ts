import { FunctionTool, LlmAgent, Workflow } from '@google/adk';
import { AguiAgent, type AguiRun } from 'nestjs-agui';
import { GoogleAdkAdapter } from 'nestjs-agui/google-adk';
import { z } from 'zod';

@AguiAgent({ name: 'support', adapter: GoogleAdkAdapter, options: { runConfig: { maxLlmCalls: 20 } } })
export class SupportAgent {
  create(run: AguiRun) {
    const cancelOrder = new FunctionTool({
      name: 'cancel_order',
      description: 'Cancel an order',
      parameters: z.object({ orderId: z.string() }),
      requireConfirmation: true,
      execute: ({ orderId }) => `Cancelled ${orderId} for ${run.user.id}.`,
    });
    return new LlmAgent({
      name: 'support',
      model: 'gemini-2.5-flash',
      instruction: 'Help with orders.',
      tools: [cancelOrder],
    });
  }
}

@AguiAgent({ name: 'writer', adapter: GoogleAdkAdapter })
export class WriterAgent {
  create() {
    const draft = new LlmAgent({ name: 'draft', model: 'gemini-2.5-flash', instruction: 'Write a draft.' });
    const polish = new LlmAgent({ name: 'polish', model: 'gemini-2.5-flash', instruction: 'Shorten the text.' });
    return new Workflow({ name: 'writer', edges: [['START', draft, polish]] });
  }
}
