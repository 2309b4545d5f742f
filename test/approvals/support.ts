import { randomUUID } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { AguiAgent, AguiTool, type AguiRun, type AguiToolCall } from 'nestjs-agui';
import { z } from 'zod';
import { userMessage } from '../support/app.js';
import { until } from '../support/sse.js';
import { hang, startWorkers } from '../workers/support.js';

const Payment = z.object({
  ref: z.string(),
  amount: z.number(),
  expiresInMs: z.number().optional(),
  fixed: z.boolean().optional(),
  /** `hang` never ends, `slow` takes a moment, `throw` fails, and any other is only carried along. */
  note: z.string().optional(),
});
export type Payment = z.infer<typeof Payment>;

/** Up to 100 the requester decides, up to 1,000 a manager or a director, and above that a director. */
export const approversFor = (amount: number) =>
  amount <= 100 ? undefined : amount <= 1000 ? ['manager', 'director'] : ['director'];

/** The token is `tenant/id`. A user's roles are the words of the id after its first, unless `roles` has others. */
export function directory() {
  const roles = new Map<string, string[]>();
  const gone = new Set<string>();
  const find = ({ id, tenant }: { id: string; tenant?: string }) =>
    gone.has(id) ? null : { id, tenant, roles: roles.get(id) ?? id.split('-').slice(1) };
  const userOf = (token: string) => find({ tenant: token.split('/')[0], id: token.split('/')[1] })!;
  return { roles, gone, find, userOf, authoriser: { authorise: userOf } };
}

/** Agents that make the payments which a message lists as JSON, and then say the results that they were given. */
export function payers(durable = true) {
  const paid: (Payment & { user: string; approvedBy?: string })[] = [];
  const agent = (name: string, durable = false) => {
    @AguiAgent({ name, durable })
    class Payer {
      async *run(run: AguiRun) {
        const last = run.messages.at(-1)!;
        if (last.role === 'tool') return yield `Heard: ${last.content}`;
        for (const payment of JSON.parse(run.text)) await run.callTool('pay', payment);
      }

      @AguiTool({
        description: 'Pay',
        parameters: Payment,
        needsApproval: ({ amount, expiresInMs, fixed }) => ({
          message: `Pay ${amount}?`,
          approvers: amount < 0 ? [] : approversFor(amount),
          editable: !fixed,
          expiresAt: expiresInMs === undefined ? undefined : new Date(Date.now() + expiresInMs),
        }),
      })
      async pay(payment: Payment, run: AguiRun, { approvedBy }: AguiToolCall) {
        paid.push({ ...payment, user: run.user.id, approvedBy });
        if (payment.note === 'throw') throw new Error('The bank is closed.');
        if (payment.note === 'slow') await setTimeout(40);
        if (payment.note === 'hang') await hang(run.signal);
        return `paid ${payment.amount}`;
      }
    }
    return Payer;
  };
  return { paid, providers: [agent('payer'), agent('other'), ...(durable ? [agent('durable', true)] : [])] };
}

export async function startPayments(setup: Parameters<typeof startWorkers>[0] = {}) {
  const users = directory();
  const { paid, providers } = payers();
  const app = await startWorkers({
    ...setup,
    providers: [...providers, ...(setup.providers ?? [])],
    options: { authoriser: users.authoriser, ...setup.options },
    workers: { loadUser: users.find, ...setup.workers },
  });

  /** Asks for a payment on a new thread. Unless it is given, the tenant is new too. */
  async function ask(
    payment: Partial<Payment> = {},
    { tenant = randomUUID() as string, id = 'ann', agent = 'payer' } = {},
  ) {
    const [threadId, ref, user] = [randomUUID(), randomUUID(), `${tenant}/${id}`];
    const args = { ref, amount: 500, ...payment };
    const message = userMessage(JSON.stringify([args]));
    const events = await app.run(agent, { threadId, messages: [message] }, { user });
    const interrupt = events.at(-1).outcome?.interrupts?.[0];
    const records = async () =>
      (await app.agui.approvalRecords({ tenant, limit: 200 })).approvals.filter((each) => each.threadId === threadId);
    const thread = () => app.json(`/threads/${threadId}`, { user });
    return {
      tenant,
      threadId,
      user,
      args,
      message,
      events,
      interrupt,
      id: interrupt?.id as string,
      records,
      thread,
      paid: () => paid.filter((each) => each.ref === ref),
      record: async () => (await records()).at(-1)!,
      post: (input: object, through = agent) => app.post(through, { threadId, ...input }, { user }),
      decide: (by: string, body: object = { approved: true }, approval: string = interrupt.id) =>
        app.fetch(`/approvals/${approval}`, { user: by.includes('/') ? by : `${tenant}/${by}`, body }),
      /** The thread, once so many of its runs have ended. */
      after: (runs: number) =>
        until(async () => (await app.runsOf(threadId, user))[runs - 1]?.finishedAt && (await thread())),
    };
  }
  const inbox = async (user: string, query = {}) => (await app.json('/approvals', { user, query })).approvals;
  return { ...app, users, paid, ask, inbox };
}

export type PaymentsApp = Awaited<ReturnType<typeof startPayments>>;

export const withdrawal = (interruptId: string) => ({ resume: [{ interruptId, status: 'cancelled' }] });
export const ownAnswer = (interruptId: string, payload: object = { approved: true }) => ({
  resume: [{ interruptId, status: 'resolved' as const, payload }],
});
export const refusalOf = async (response: Response) => [response.status, ((await response.json()) as any).code];
