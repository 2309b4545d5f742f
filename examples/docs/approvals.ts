import { Injectable } from '@nestjs/common';
import { AguiService, AguiTool, type AguiRun, type AguiToolCall, type ApprovalRecord } from 'nestjs-agui';
import type { AguiAuthoriser, AguiUser } from 'nestjs-agui';
import type { AguiClient } from 'nestjs-agui/client';
import { OnAguiApprovalRequested, type AguiApprovalRequested } from 'nestjs-agui/workers';
import { z } from 'zod';

export abstract class Bank {
  abstract transfer(payment: Payment, details: { reference: string; approvedBy?: string }): Promise<string>;
}

export abstract class Mailer {
  abstract toRoles(tenant: string | undefined, roles: string[], mail: { id: string; subject: string }): Promise<void>;
}

const STAFF = new Map<string, AguiUser>([
  ['clerk-token', { id: 'clerk', tenant: 'shop', roles: [] }],
  ['manager-token', { id: 'manager', tenant: 'shop', roles: ['manager'] }],
]);

@Injectable()
export class StaffAuthoriser implements AguiAuthoriser {
  authorise(token: string): AguiUser | undefined {
    return STAFF.get(token);
  }
}

const Payment = z.object({ invoice: z.string(), amount: z.number().positive() });
type Payment = z.infer<typeof Payment>;
const DAY = 86_400_000;

@Injectable()
export class PaymentTools {
  constructor(private readonly bank: Bank) {}

  @AguiTool({
    description: 'Pay an invoice',
    parameters: Payment,
    needsApproval: ({ invoice, amount }) => ({
      message: `Pay €${amount} for ${invoice}?`,
      approvers: amount > 10_000 ? ['director'] : ['manager', 'director'],
      expiresAt: new Date(Date.now() + 3 * DAY),
    }),
  })
  pay(payment: Payment, run: AguiRun, { toolCallId, approvedBy }: AguiToolCall): Promise<string> {
    return this.bank.transfer(payment, { reference: `${run.threadId}/${toolCallId}`, approvedBy });
  }
}

export async function approveNewest(client: AguiClient): Promise<void> {
  const { approvals } = await client.listApprovals();
  await client.decideApproval(approvals[0].id, { approved: true, reason: 'Matches the order' });
}

@Injectable()
export class ApprovalMail {
  constructor(private readonly mailer: Mailer) {}

  @OnAguiApprovalRequested()
  async notify({ user, approval }: AguiApprovalRequested): Promise<void> {
    const mail = { id: approval.id, subject: `${user.id} asks: ${approval.message}` };
    await this.mailer.toRoles(user.tenant, approval.approvers!, mail);
  }
}

@Injectable()
export class Audit {
  constructor(private readonly agui: AguiService) {}

  async *period(tenant: string, from: Date, to: Date): AsyncIterable<ApprovalRecord> {
    let cursor: string | undefined;
    do {
      const page = await this.agui.approvalRecords({ tenant, from, to, cursor });
      yield* page.approvals;
      cursor = page.nextCursor;
    } while (cursor);
  }
}
