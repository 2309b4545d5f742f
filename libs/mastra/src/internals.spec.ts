import { createTool } from '@mastra/core/tools';
import { MockProvider } from 'nestjs-agui/testing';
import { z } from 'zod';
import { mastraAgent, register } from '../../../test/contract/fixtures/mastra.js';
import { isBuiltTool, needsApproval, originalError, refusal, takeSnapshots, type BuiltTool } from './internals.js';

let provider: MockProvider;
beforeAll(async () => {
  provider = await MockProvider.start(() => ({ calls: [{ name: 'pay', args: { amount: 500 } }] }));
});
afterAll(() => provider.close());

const thrown = new Error('Down');
const agent = () => {
  const pay = createTool({
    id: 'pay',
    description: 'Pay',
    inputSchema: z.object({ amount: z.number() }),
    requireApproval: ({ amount }) => amount > 100,
    execute: () => Promise.reject(thrown),
  });
  return register(mastraAgent(provider.url, 'payer', { tools: { pay } }));
};
const built = async () => (await agent().getToolsForExecution({})).pay as unknown as BuiltTool;
const call = (amount: unknown) => ({ toolCallId: 'c', toolName: 'pay', args: { amount } });
const options = { toolCallId: 'c', messages: [] };

describe('Mastra still', () => {
  test('builds tools with `parameters.jsonSchema`, `needsApprovalFn` and `validateInput`', async () => {
    const tool = await built();
    expect(isBuiltTool(tool)).toBe(true);
    expect(tool.parameters.jsonSchema).toMatchObject({ required: ['amount'] });
    expect(await Promise.all([5, 500].map((amount) => needsApproval(tool, call(amount), options, undefined)))).toEqual([
      false,
      true,
    ]);
    expect(await refusal(tool, call('5'), options)).toMatchObject({ output: { error: true } });
  });

  test("wraps a tool's error as TOOL_EXECUTION_FAILED", async () => {
    expect(await (await built()).execute({ amount: 5 }, options).catch(originalError)).toBe(thrown);
  });

  test('stores a suspended agent as the workflows `agentic-loop` and `executionWorkflow`', async () => {
    const payer = agent();
    const output = await payer.stream('Pay');
    await output.consumeStream();
    const snapshots = await takeSnapshots(payer, output.runId);
    expect(snapshots.map(({ workflowName }) => workflowName)).toEqual(['agentic-loop', 'executionWorkflow']);
  });
});
