import { randomUUID } from 'node:crypto';
import { createAgent, tool } from 'langchain';
import { AguiAgent, AguiTool, type AguiRun, type AguiToolCall } from 'nestjs-agui';
import { aguiTools, LangGraphAdapter } from 'nestjs-agui/langgraph';
import { AguiTester, MockProvider } from 'nestjs-agui/testing';
import { z } from 'zod';
import { modelAt } from '../contract/fixtures/langgraph.js';
import { startWorkers, type WorkersApp } from '../workers/support.js';
import { directory } from './support.js';

const paid: unknown[] = [];
let provider: MockProvider;
let app: WorkersApp;

@AguiAgent({ name: 'office', adapter: LangGraphAdapter })
class Office {
  create() {
    const model = modelAt(provider);
    const clerk = tool(
      async (_args, config) => {
        const agent = createAgent({ name: 'clerk', model, systemPrompt: 'Clerk', tools: aguiTools(config) });
        return `Clerk: ${(await agent.invoke({ messages: [{ role: 'user', content: 'Pay' }] })).messages.at(-1)!.text}`;
      },
      { name: 'clerk', description: 'Delegate', schema: z.object({}) },
    );
    return createAgent({ model, tools: [clerk] });
  }

  @AguiTool({
    description: 'Pay',
    parameters: z.object({ amount: z.number() }),
    needsApproval: { approvers: ['manager'] },
  })
  pay({ amount }: { amount: number }, run: AguiRun, { approvedBy }: AguiToolCall) {
    paid.push([amount, run.user.id, approvedBy]);
    return `paid ${amount}`;
  }
}

beforeAll(async () => {
  provider = await MockProvider.start(({ results, instructions }) =>
    results.length
      ? results[0].text
      : { calls: [instructions === 'Clerk' ? { name: 'pay', args: { amount: 500 } } : { name: 'clerk', args: {} }] },
  );
  app = await startWorkers({ providers: [AguiTester, Office] });
}, 180_000);
afterAll(async () => {
  await app.close();
  await provider.close();
});

test("someone else decides a subagent's call of a module tool, and the subagent goes on", async () => {
  const tenant = randomUUID();
  const [ann, max] = ['ann', 'max-manager'].map((id) => directory().userOf(`${tenant}/${id}`));
  const thread = app.nest.get(AguiTester).thread('office', ann);
  expect((await thread.send('Pay')).interrupts).toMatchObject([{ metadata: { approvers: ['manager'] } }]);
  await expect(thread.answer({ approved: true })).rejects.toMatchObject({ code: 'forbidden' });
  expect((await app.agui.listApprovals({ user: max })).approvals).toMatchObject([
    { tool: 'pay', args: { amount: 500 } },
  ]);
  expect((await thread.as(max).answer({ approved: true })).text).toMatch(/Clerk: paid 500/);

  await thread.send('Pay again');
  expect((await thread.as(max).answer({ approved: false, reason: 'Twice' })).text).toMatch(/Clerk: .*denied.*Twice/);
  expect(paid).toEqual([[500, 'ann', 'max-manager']]);
  const { approvals } = await app.agui.approvalRecords({ tenant });
  expect(approvals).toMatchObject([{ status: 'denied' }, { status: 'approved', outcome: 'done' }]);
});
