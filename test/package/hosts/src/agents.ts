import { setTimeout } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { AguiAgent, AguiTool, type AguiRun } from 'nestjs-agui';
import { z } from 'zod';

@Injectable()
export class OrderTools {
  @AguiTool({ description: 'Refund an order', parameters: z.object({ orderId: z.string() }), needsApproval: true })
  refund({ orderId }: { orderId: string }, run: AguiRun): string {
    return `Refunded ${orderId} to ${run.user.id}.`;
  }
}

@AguiAgent({ name: 'echo' })
export class EchoAgent {
  async *run(run: AguiRun): AsyncIterable<string> {
    yield `Message ${run.messages.length}: ${run.text}`;
  }
}

@AguiAgent({ name: 'endless' })
export class EndlessAgent {
  async *run({ signal }: AguiRun): AsyncIterable<string> {
    yield 'Working.';
    await setTimeout(3_600_000, undefined, { signal });
  }
}
