import { EventType } from '@ag-ui/core';
import { Injectable } from '@nestjs/common';
import { AguiTool, type AguiRun, type AguiToolCall } from 'nestjs-agui';
import { z } from 'zod';
import { Orders } from './services.js';

const Order = z.object({ orderId: z.string() });
type Order = z.infer<typeof Order>;

@Injectable()
export class OrderTools {
  constructor(private readonly orders: Orders) {}

  @AguiTool({ description: 'Look up the total of an order', parameters: Order })
  total({ orderId }: Order): number | undefined {
    return this.orders.totals.get(orderId);
  }

  @AguiTool({
    description: 'Refund an order',
    parameters: Order,
    needsApproval: ({ orderId }) => ({
      message: `Refund order ${orderId}?`,
      expiresAt: new Date(Date.now() + 3_600_000),
    }),
  })
  refund({ orderId }: Order, run: AguiRun): Promise<string> {
    return this.orders.refund(orderId, run.user.id);
  }

  @AguiTool({ description: 'Move a delivery to another day', parameters: Order })
  async reschedule({ orderId }: Order, run: AguiRun): Promise<string> {
    const day = await run.ask({ message: 'Which day suits you?', responseSchema: z.enum(['Monday', 'Friday']) });
    return day ? `Order ${orderId} comes on ${day}.` : 'The user picked no day.';
  }

  @AguiTool({ description: 'Add up all orders' })
  audit(_: unknown, run: AguiRun, { toolCallId }: AguiToolCall): number {
    let sum = 0;
    for (const [orderId, total] of this.orders.totals) {
      sum += total;
      run.emit({
        type: EventType.ACTIVITY_SNAPSHOT,
        messageId: `audit-${toolCallId}`,
        activityType: 'audit',
        content: { orderId, sum },
      });
    }
    return sum;
  }
}
