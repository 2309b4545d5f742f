import { createHmac } from 'node:crypto';
import { Injectable, Module, type DynamicModule, type Type } from '@nestjs/common';
import { Agent, type Model } from '@openai/agents';
import { AguiAgent, AguiModule, AguiRunError, AguiService, AguiTool } from 'nestjs-agui';
import type { AguiAuthoriser, AguiInterceptor, AguiOptions, AguiRun, AguiToolCall, AguiUser } from 'nestjs-agui';
import { OpenAiAgentsAdapter } from 'nestjs-agui/openai-agents';
import { AguiWorkers, AguiWorkersModule, OnAguiRunEnded, type AguiRunEnded } from 'nestjs-agui/workers';
import { z } from 'zod';

export abstract class Staff implements AguiAuthoriser {
  /** Both give a user with an `id`, a `tenant` and `roles`. */
  abstract authorise(token: string): Promise<AguiUser | null>;
  abstract find(id: string, tenant: string | undefined): Promise<AguiUser | null>;
}

export abstract class Books {
  abstract due(tenant: string | undefined): Promise<{ invoice: string; amount: number }[]>;
  /** Refuses an invoice that is paid, or an amount that is not the invoice's. */
  abstract pay(tenant: string | undefined, payment: Payment, approvedBy: string | undefined): Promise<string>;
}

export abstract class Settings {
  abstract readonly model: string | Model;
  abstract readonly monthlyTokens: number;
  abstract readonly webhook: { url: string; secret: string };
}

const Payment = z.object({ invoice: z.string(), amount: z.number().positive() });
type Payment = z.infer<typeof Payment>;

@AguiAgent({ name: 'payables', adapter: OpenAiAgentsAdapter, durable: true })
export class PayablesAgent {
  constructor(
    private readonly books: Books,
    private readonly settings: Settings,
  ) {}

  create(): Agent {
    return new Agent({ name: 'payables', model: this.settings.model, instructions: 'Pay the invoices that are due.' });
  }

  @AguiTool({ description: 'List the invoices that are due', idempotent: true })
  due(_: unknown, run: AguiRun): Promise<Payment[]> {
    return this.books.due(run.user.tenant);
  }

  @AguiTool({
    description: 'Pay an invoice',
    parameters: Payment,
    needsApproval: ({ invoice, amount }) =>
      amount > 500 && { message: `Pay €${amount} for ${invoice}?`, approvers: ['manager'], editable: false },
  })
  pay(payment: Payment, run: AguiRun, { approvedBy }: AguiToolCall): Promise<string> {
    return this.books.pay(run.user.tenant, payment, approvedBy);
  }
}

@Injectable()
export class NightlyRun {
  constructor(private readonly workers: AguiWorkers) {}

  async switchOn(user: AguiUser): Promise<void> {
    const schedules = await this.workers.listSchedules({ user });
    if (schedules.some(({ agent }) => agent === 'payables')) return;
    await this.workers.schedule({ user }, 'payables', 'Pay what is due', {
      cron: '0 2 * * *',
      timeZone: 'Europe/Lisbon',
    });
  }
}

@Injectable()
export class ErpWebhook {
  constructor(private readonly settings: Settings) {}

  @OnAguiRunEnded()
  async send({ id, user, threadId, status, error }: AguiRunEnded): Promise<void> {
    const { url, secret } = this.settings.webhook;
    const body = JSON.stringify({ id, sentAt: new Date(), tenant: user.tenant, threadId, status, error });
    const signature = createHmac('sha256', secret).update(body).digest('hex');
    const headers = { 'content-type': 'application/json', 'x-signature': signature };
    const response = await fetch(url, { method: 'POST', headers, body, signal: AbortSignal.timeout(10_000) });
    if (!response.ok) throw new Error(`The webhook answered ${response.status}.`);
  }
}

@Injectable()
export class MonthlyBudget implements AguiInterceptor {
  constructor(
    private readonly agui: AguiService,
    private readonly settings: Settings,
  ) {}

  async beforeModelCall({ user }: AguiRun): Promise<void> {
    const from = new Date(`${new Date().toISOString().slice(0, 7)}-01`);
    const [{ totalTokens }] = await this.agui.usage({ tenant: user.tenant, from });
    if (totalTokens >= this.settings.monthlyTokens)
      throw new AguiRunError('over_budget', "This month's budget is used up.");
  }
}

@Module({ providers: [PayablesAgent, NightlyRun, ErpWebhook] })
export class PayablesModule {
  /** `company` is your module that exports `Staff`, `Books` and `Settings`. */
  static of(company: Type, database: AguiOptions['database']): DynamicModule {
    const shared = { imports: [company], inject: [Staff] };
    return {
      module: PayablesModule,
      imports: [
        company,
        AguiModule.forRootAsync({
          ...shared,
          useFactory: (staff: Staff) => ({ authoriser: staff, database, interceptors: [MonthlyBudget] }),
        }),
        AguiWorkersModule.forRootAsync({
          ...shared,
          useFactory: (staff: Staff) => ({ loadUser: ({ id, tenant }) => staff.find(id, tenant) }),
        }),
      ],
    };
  }
}
