import { createHmac } from 'node:crypto';
import { Inject, Injectable, type DynamicModule } from '@nestjs/common';
import { AguiAgent, AguiTool, type AguiRun, type AguiUser } from 'nestjs-agui';
import {
  AguiWorkers,
  AguiWorkersModule,
  OnAguiRunEnded,
  type AguiRunEnded,
  type AguiSchedule,
} from 'nestjs-agui/workers';
import { z } from 'zod';

export abstract class Users {
  abstract find(id: string, tenant: string | undefined): Promise<AguiUser | null>;
}

export abstract class Bank {
  abstract pay(invoice: string): Promise<string>;
}

export const workersModule: DynamicModule = AguiWorkersModule.forRootAsync({
  inject: [Users],
  useFactory: (users: Users) => ({ loadUser: ({ id, tenant }) => users.find(id, tenant) }),
});

@Injectable()
export class Closing {
  constructor(private readonly workers: AguiWorkers) {}

  close(user: AguiUser, month: string): Promise<{ threadId: string; runId: string }> {
    return this.workers.start({ user }, 'payments', 'Pay A-1 and A-2', { threadId: `close-${month}`, runId: month });
  }

  everyMonday(user: AguiUser): Promise<AguiSchedule> {
    return this.workers.schedule({ user }, 'payments', 'Pay A-3', { cron: '0 7 * * 1', timeZone: 'Europe/Lisbon' });
  }
}

@AguiAgent({ name: 'payments', durable: true })
export class PaymentsAgent {
  constructor(private readonly bank: Bank) {}

  async *run(run: AguiRun): AsyncIterable<string> {
    const turn = run.messages.findLast(({ role }) => role === 'user')?.id;
    const { progress } = run.state.get<{ progress?: { turn?: string; handled: string[] } }>();
    const handled = progress && progress.turn === turn ? progress.handled : [];
    for (const invoice of run.text.match(/A-\d+/g) ?? []) {
      if (handled.includes(invoice)) continue;
      const { status } = await run.callTool('pay', { invoice });
      yield `${invoice}: ${status}.`;
      handled.push(invoice);
      run.state.update({ progress: { turn, handled } });
      await run.checkpoint();
    }
  }

  @AguiTool({ description: 'Pay an invoice', parameters: z.object({ invoice: z.string() }) })
  pay({ invoice }: { invoice: string }): Promise<string> {
    return this.bank.pay(invoice);
  }
}

@Injectable()
export class Webhook {
  constructor(@Inject('WEBHOOK') private readonly target: { url: string; secret: string }) {}

  @OnAguiRunEnded()
  async send({ id, user, threadId, runId, agent, status, error }: AguiRunEnded): Promise<void> {
    const body = JSON.stringify({ userId: user.id, threadId, runId, agent, status, error });
    const timestamp = String(Math.floor(Date.now() / 1000));
    const signature = createHmac('sha256', this.target.secret).update(`${id}.${timestamp}.${body}`).digest('base64');
    const response = await fetch(this.target.url, {
      method: 'POST',
      body,
      headers: {
        'content-type': 'application/json',
        'webhook-id': id,
        'webhook-timestamp': timestamp,
        'webhook-signature': `v1,${signature}`,
      },
      redirect: 'error',
      signal: AbortSignal.timeout(10_000),
    });
    if (!response.ok) throw new Error(`The webhook answered ${response.status}.`);
  }
}
