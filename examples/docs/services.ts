import { Injectable, NotFoundException } from '@nestjs/common';

// Stand-ins for an app's own services, for the examples in the docs.

@Injectable()
export class Users {
  private readonly sessions = new Map([['token-1', 'user-1']]);

  async idForToken(token: string): Promise<string | null> {
    return this.sessions.get(token) ?? null;
  }
}

@Injectable()
export class Orders {
  readonly totals = new Map([
    ['1001', 40],
    ['1002', 900],
  ]);

  async refund(orderId: string, userId: string): Promise<string> {
    if (!this.totals.delete(orderId)) throw new NotFoundException(`There is no order ${orderId}.`);
    return `Refunded ${orderId} to ${userId}.`;
  }
}
