import { Injectable, Module } from '@nestjs/common';
import { Agent } from '@openai/agents';
import { AguiAgent, AguiModule, AguiTool, type AguiAuthoriser, type AguiRun } from 'nestjs-agui';
import { OpenAiAgentsAdapter } from 'nestjs-agui/openai-agents';
import { z } from 'zod';
import { Orders, Users } from './services.js';

@Injectable()
class TokenAuthoriser implements AguiAuthoriser {
  constructor(private readonly users: Users) {}
  authorise(token: string): Promise<string | null> {
    return this.users.idForToken(token);
  }
}

@AguiAgent({ name: 'support', adapter: OpenAiAgentsAdapter })
class SupportAgent {
  constructor(private readonly orders: Orders) {}

  create(): Agent {
    return new Agent({ name: 'support', instructions: 'Help with orders.' });
  }

  @AguiTool({ description: 'Refund an order', parameters: z.object({ orderId: z.string() }), needsApproval: true })
  refund({ orderId }: { orderId: string }, run: AguiRun): Promise<string> {
    return this.orders.refund(orderId, run.user.id);
  }
}

@Module({
  imports: [AguiModule.forRoot({ authoriser: TokenAuthoriser, database: { url: process.env.DATABASE_URL } })],
  providers: [SupportAgent, TokenAuthoriser, Orders, Users],
})
export class AppModule {}
