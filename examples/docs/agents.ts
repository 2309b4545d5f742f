import { AguiAgent, type AguiRun, type AguiUser } from 'nestjs-agui';
import { z } from 'zod';
import { OrderTools } from './tools.js';

@AguiAgent({ name: 'echo' })
export class EchoAgent {
  canAccess(user: AguiUser): boolean {
    return user.tenant !== 'trial';
  }

  async *run(run: AguiRun): AsyncIterable<string> {
    const { turns = 0 } = run.state.get<{ turns?: number }>();
    run.state.update({ turns: turns + 1 });
    yield `You said: ${run.text}`;
  }
}

@AguiAgent({ name: 'refunds', tools: [OrderTools] })
export class RefundAgent {
  async *run(run: AguiRun): AsyncIterable<string> {
    if (run.messages.at(-1)?.role !== 'tool') {
      const orderId = await run.ask({ message: 'Which order?', responseSchema: z.string() });
      const outcome = await run.callTool('refund', { orderId });
      // The run ends with an interrupt. On resume, the result is the last message.
      if (outcome.status === 'deferred') return;
    }
    yield 'That is settled.';
  }
}
