import { ChatOpenAI } from '@langchain/openai';
import { createAgent, humanInTheLoopMiddleware, tool } from 'langchain';
import { AguiAgent, type AguiRun } from 'nestjs-agui';
import { LangGraphAdapter, type LangGraphAgent } from 'nestjs-agui/langgraph';
import { z } from 'zod';

@AguiAgent({ name: 'support', adapter: LangGraphAdapter, options: { recursionLimit: 40 } })
export class SupportAgent {
  create(run: AguiRun): LangGraphAgent {
    const cancelOrder = tool(({ orderId }) => `Cancelled ${orderId} for ${run.user.id}.`, {
      name: 'cancel_order',
      description: 'Cancel an order',
      schema: z.object({ orderId: z.string() }),
    });
    return createAgent({
      model: new ChatOpenAI({ model: 'gpt-5' }),
      systemPrompt: 'Help with orders.',
      tools: [cancelOrder],
      middleware: [humanInTheLoopMiddleware({ interruptOn: { cancel_order: true } })],
    });
  }
}
