import { Inject } from '@nestjs/common';
import { Agent, type Model } from '@openai/agents';
import { AguiAgent } from 'nestjs-agui';
import { OpenAiAgentsAdapter } from 'nestjs-agui/openai-agents';
import { OrderTools } from './order.tools.js';

export const MODEL = Symbol('model');

export const RETURN_POLICY =
  'You can return any item within 30 days of delivery. It must be unused and in its own box. ' +
  'We send a prepaid label, and the courier collects the parcel on a day that you choose. ' +
  'The refund reaches your card within five working days of the parcel reaching us. ' +
  'Coffee beans and opened filters cannot be returned, but we replace them if they arrive damaged.';

@AguiAgent({ name: 'support', description: 'Helps with orders', adapter: OpenAiAgentsAdapter, tools: [OrderTools] })
export class SupportAgent {
  constructor(@Inject(MODEL) private readonly model: Model) {}

  create(): Agent {
    const { model } = this;
    const policy = new Agent({
      name: 'policy',
      model,
      instructions: `Answer from this policy alone: ${RETURN_POLICY}`,
    });
    return new Agent({
      name: 'support',
      model,
      instructions:
        'You help the customers of a coffee equipment shop with their orders. Be brief. ' +
        'If you have the tool confirm_action, use it before you cancel an order.',
      tools: [policy.asTool({ toolName: 'ask_policy', toolDescription: 'Ask about the return policy' })],
    });
  }
}
