import { Agent } from '@mastra/core/agent';
import { Mastra } from '@mastra/core/mastra';
import { RequestContext } from '@mastra/core/request-context';
import { createTool } from '@mastra/core/tools';
import { AguiAgent, type AguiRun } from 'nestjs-agui';
import { MastraAdapter, type MastraOptions } from 'nestjs-agui/mastra';
import { z } from 'zod';

@AguiAgent({ name: 'support', adapter: MastraAdapter })
export class SupportAgent {
  private readonly agent = new Agent({
    id: 'support',
    name: 'Support',
    instructions: 'Help with orders.',
    model: 'openai/gpt-5',
  });

  create() {
    return this.agent;
  }
}

const options: MastraOptions = (run: AguiRun) => ({
  maxSteps: 8,
  requestContext: new RequestContext([['userId', run.user.id]]),
});

const bookDelivery = createTool({
  id: 'bookDelivery',
  description: 'Book a delivery on a day that the customer picks',
  suspendSchema: z.object({ message: z.string() }),
  resumeSchema: z.object({ day: z.string() }),
  execute: async (_input, { agent }) => {
    if (!agent?.resumeData) return agent?.suspend({ message: 'Which day suits you?' });
    return `Booked for ${agent.resumeData.day}.`;
  },
});

const clerk = new Agent({
  id: 'clerk',
  name: 'Clerk',
  description: 'Arranges deliveries',
  instructions: 'Arrange deliveries.',
  model: 'openai/gpt-5',
  tools: { bookDelivery },
});

const manager = new Agent({
  id: 'manager',
  name: 'Manager',
  instructions: 'Give deliveries to the clerk.',
  model: 'openai/gpt-5',
  agents: { clerk },
});

@AguiAgent({ name: 'manager', adapter: MastraAdapter, options })
export class ManagerAgent {
  private readonly mastra = new Mastra({ agents: { manager } });

  create() {
    return this.mastra.getAgent('manager');
  }
}
