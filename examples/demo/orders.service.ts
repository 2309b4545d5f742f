import { BadRequestException, Injectable, NotFoundException } from '@nestjs/common';

export interface Order {
  id: string;
  item: string;
  total: number;
  status: 'processing' | 'shipped' | 'delivered' | 'refunded' | 'cancelled';
  deliveryDay?: string;
}

export const sampleOrders: Order[] = [
  { id: '1001', item: 'Espresso grinder', total: 189, status: 'shipped', deliveryDay: 'Tuesday' },
  { id: '1002', item: 'Gooseneck kettle', total: 64, status: 'delivered' },
  { id: '1003', item: 'Paper filters', total: 9, status: 'processing' },
  { id: '1004', item: 'Lever espresso machine', total: 1450, status: 'delivered' },
];

/** Stands in for the app's own data: each user starts with the same orders, in memory. */
@Injectable()
export class OrdersService {
  private readonly byUser = new Map<string, Order[]>();

  list(userId: string): Order[] {
    const orders = this.byUser.get(userId) ?? structuredClone(sampleOrders);
    this.byUser.set(userId, orders);
    return orders;
  }

  // The message of a 4xx error is passed to the model; any other error stays in the log.
  get(userId: string, orderId: string): Order {
    const order = this.list(userId).find(({ id }) => id === orderId);
    if (!order) throw new NotFoundException(`There is no order ${orderId}.`);
    return order;
  }

  change(userId: string, orderId: string, from: Order['status'], changes: Partial<Order>): Order {
    const order = this.get(userId, orderId);
    if (order.status !== from) throw new BadRequestException(`Order ${orderId} is ${order.status}, not ${from}.`);
    return Object.assign(order, changes);
  }
}
