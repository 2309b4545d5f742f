import { EventType } from '@ag-ui/core';
import { Injectable } from '@nestjs/common';
import { AguiTool, type AguiRun, type ApprovalNeed } from 'nestjs-agui';
import { z } from 'zod';
import { OrdersService, sampleOrders, type Order } from './orders.service.js';

const parameters = z.object({ orderId: z.string() });
type OrderRef = z.infer<typeof parameters>;

/** The customer confirms a small refund. A large one waits for a manager. */
function refundApproval({ orderId }: OrderRef): ApprovalNeed {
  const total = sampleOrders.find(({ id }) => id === orderId)?.total ?? 0;
  return total <= 500 || { message: `Refund €${total} for order ${orderId}?`, approvers: ['manager'] };
}

@Injectable()
export class OrderTools {
  constructor(private readonly orders: OrdersService) {}

  @AguiTool({ name: 'list_orders', description: "List the customer's orders" })
  list(_args: unknown, run: AguiRun): Order[] {
    return this.orders.list(run.user.id);
  }

  @AguiTool({ name: 'get_order', description: 'Look up an order and show it to the customer', parameters })
  get({ orderId }: OrderRef, run: AguiRun): Order {
    const order = this.orders.get(run.user.id, orderId);
    run.emit({
      type: EventType.ACTIVITY_SNAPSHOT,
      messageId: `tracking-${orderId}`,
      activityType: 'tracking',
      content: { orderId, status: order.status },
    });
    return this.show(order, run);
  }

  @AguiTool({
    name: 'refund_order',
    description: 'Refund a delivered order',
    parameters,
    needsApproval: refundApproval,
  })
  refund({ orderId }: OrderRef, run: AguiRun): Order {
    return this.show(this.orders.change(run.user.id, orderId, 'delivered', { status: 'refunded' }), run);
  }

  @AguiTool({ name: 'cancel_order', description: 'Cancel an order that has not shipped', parameters })
  cancel({ orderId }: OrderRef, run: AguiRun): Order {
    return this.show(this.orders.change(run.user.id, orderId, 'processing', { status: 'cancelled' }), run);
  }

  @AguiTool({ name: 'reschedule_delivery', description: 'Let the customer pick another delivery day', parameters })
  async reschedule({ orderId }: OrderRef, run: AguiRun): Promise<Order | string> {
    const answer = await run.ask({
      message: `On which day should order ${orderId} arrive?`,
      responseSchema: z.object({ day: z.enum(['Monday', 'Wednesday', 'Friday']) }),
    });
    if (!answer) return 'The customer picked no day.';
    return this.show(this.orders.change(run.user.id, orderId, 'shipped', { deliveryDay: answer.day }), run);
  }

  private show(order: Order, run: AguiRun): Order {
    run.state.update({ selectedOrder: order });
    return order;
  }
}
