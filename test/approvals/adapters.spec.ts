import { randomUUID } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { AguiTool, type AguiRun, type AguiToolCall } from 'nestjs-agui';
import { AguiTester, MockProvider } from 'nestjs-agui/testing';
import { z } from 'zod';
import { everyAgent, serveAgent } from '../support/every-agent.js';
import { startWorkers, type WorkersApp } from '../workers/support.js';
import { approversFor, directory } from './support.js';

const paid: unknown[] = [];

@Injectable()
class Payments {
  @AguiTool({
    description: 'Pay',
    parameters: z.object({ amount: z.number() }),
    needsApproval: ({ amount }) => ({ approvers: approversFor(amount) }),
  })
  pay({ amount }: { amount: number }, run: AguiRun, { approvedBy }: AguiToolCall) {
    paid.push([amount, run.user.id, approvedBy]);
    return `paid ${amount}`;
  }
}

const agents = [...new Map(everyAgent.map((agent) => [agent.framework, agent])).values()];
const users = directory();
let provider: MockProvider;
let app: WorkersApp;

beforeAll(async () => {
  provider = await MockProvider.start(({ results }) =>
    results.length
      ? results.map(({ text }) => text).join('\n')
      : { calls: [500, 600].map((amount) => ({ name: 'pay', args: { amount } })) },
  );
  const providers = [AguiTester, Payments, ...agents.map((agent) => serveAgent(agent, provider, [Payments]))];
  app = await startWorkers({ providers });
}, 180_000);
afterAll(async () => {
  await app.close();
  await provider.close();
});

test.each(agents)('on $framework, others approve, edit and deny, and the model hears of it', async ({ name }) => {
  paid.length = 0;
  const tenant = randomUUID();
  const [ann, max, dee] = ['ann-director', 'max-manager', 'dee-director'].map((id) => users.userOf(`${tenant}/${id}`));
  const thread = app.nest.get(AguiTester).thread(name, ann);
  expect((await thread.send('Pay')).interrupts).toHaveLength(2);
  await expect(thread.answer({ approved: true })).rejects.toMatchObject({ code: 'forbidden' });

  const raised = await thread.as(max).answer({ approved: true, editedArgs: { amount: 5000 } });
  expect([paid, raised.interrupts.map(({ metadata }) => metadata?.approvers)]).toEqual([
    [],
    [['director'], ['director']],
  ]);
  await expect(thread.as(max).answer({ approved: true })).rejects.toMatchObject({ code: 'approval_not_found' });
  const { text } = await thread.as(dee).answer({ approved: true });
  expect(text).toMatch(/changed the arguments.*paid 5000\W*\n.*changed the arguments.*paid 5000/);
  expect(paid).toEqual(Array(2).fill([5000, 'ann-director', 'dee-director']));

  await thread.send('Pay again');
  expect((await thread.as(max).answer({ approved: false, reason: 'Twice' })).text).toMatch(/approver denied.*Twice/);
  expect([paid.length, provider.requests.flatMap(({ refusal }) => refusal ?? [])]).toEqual([2, []]);
});
