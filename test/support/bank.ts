import { ForbiddenException, Inject, Injectable, Scope, UseGuards, type ExecutionContext } from '@nestjs/common';
import { REQUEST } from '@nestjs/core';
import { AguiTool, type AguiRun } from 'nestjs-agui';
import { z } from 'zod';

/** What the tools did, and how a test holds them up. */
export const bank = {
  paid: [] as { amount: number; user: string; toolCallId: string; device?: string }[],
  during: async (_run: AguiRun): Promise<unknown> => undefined,
  reset() {
    bank.paid = [];
    bank.during = async () => undefined;
  },
};

class NotSuspended {
  canActivate = (context: ExecutionContext) => !context.switchToHttp().getRequest().headers['x-suspended'];
}

@Injectable({ scope: Scope.REQUEST })
export class BankTools {
  constructor(@Inject(REQUEST) private readonly request: any) {}

  @UseGuards(NotSuspended)
  @AguiTool({
    description: 'Pay',
    parameters: z.object({ amount: z.number().positive(), withinMs: z.number().optional() }),
    needsApproval: ({ amount, withinMs }) =>
      amount >= 10 && {
        message: `Pay ${amount}?`,
        expiresAt: withinMs === undefined ? undefined : new Date(Date.now() + withinMs),
      },
  })
  async pay({ amount }, run: AguiRun, { toolCallId }) {
    bank.paid.push({ amount, user: run.user.id, toolCallId, device: this.request.headers['x-device'] });
    await bank.during(run);
    return { paid: amount };
  }

  @AguiTool({ description: 'Book a seat' })
  async book(_: unknown, run: AguiRun) {
    const row = await run.ask({ message: 'Row?', responseSchema: z.number().int() });
    const seat = await run.ask({ message: 'Seat?', responseSchema: { type: 'string' } });
    return `${row}${seat}`;
  }

  @AguiTool({ name: 'break', description: 'Fail', parameters: z.object({ safely: z.boolean() }) })
  fail({ safely }) {
    throw safely ? new ForbiddenException('The account is closed') : new Error('password=hunter2');
  }
}

/** Makes the calls that the user's text lists as JSON, then reports every result of the turn. */
export async function* teller(run: AguiRun) {
  const turn = run.messages.slice(run.messages.findLastIndex(({ role }) => role === 'user') + 1);
  if (!turn.length && run.text.startsWith('[')) {
    const outcomes = await Promise.all(JSON.parse(run.text).map(([name, args]) => run.callTool(name, args)));
    if (outcomes.some(({ status }) => status === 'deferred')) return;
  }
  yield 'Done';
}

export const approve = ({ id }: { id: string }, payload: unknown = { approved: true }) => ({
  interruptId: id,
  status: 'resolved' as const,
  payload,
});
