import { createOpenAI } from '@ai-sdk/openai';
import { tool, ToolLoopAgent } from 'ai';
import { MockProvider } from 'nestjs-agui/testing';
import { z } from 'zod';
import { runApprovedTool } from './internals.js';

let provider: MockProvider;
beforeAll(async () => void (provider = await MockProvider.start(() => 'Hello')));
afterAll(() => provider.close());

function run(amount: unknown) {
  const agent = new ToolLoopAgent({
    model: createOpenAI({ baseURL: provider.url, apiKey: 'none' })('gpt-5'),
    tools: { pay: tool({ inputSchema: z.object({ amount: z.number() }), execute: (input) => `paid ${input.amount}` }) },
    toolApproval: { pay: (input) => (input.amount > 100 ? 'denied' : 'user-approval') },
  });
  const call = { toolCallId: 'c', toolName: 'pay', args: { amount } };
  const messages = [{ role: 'user' as const, content: 'Pay' }];
  return runApprovedTool(agent, {}, { call, messages, signal: new AbortController().signal, bindTools: (own) => own! });
}

describe('the AI SDK still', () => {
  test('runs a call for the approval messages that we write, and calls no model after an abort in prepareStep', async () => {
    expect([await run(5), provider.requests]).toEqual(['paid 5', []]);
  });

  test("checks such a call against the tool's schema and the approval policy", async () => {
    await expect(run('5')).rejects.toThrow('expected number');
    await expect(run(500)).rejects.toThrow('not allowed');
  });
});
