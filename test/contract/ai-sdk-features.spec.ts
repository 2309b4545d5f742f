import { EventType } from '@ag-ui/core';
import { isStepCount, tool, ToolLoopAgent } from 'ai';
import type { AguiRun } from 'nestjs-agui';
import { agentTool, AiSdkAdapter } from 'nestjs-agui/ai-sdk';
import { z } from 'zod';
import { modelSettings, toolOf, toolsOf } from './fixtures/ai-sdk.js';
import { useWorkbench } from './fixtures/tool-loop.js';
import { calls, toolLoopCases } from './tool-loop-cases.js';

const bench = useWorkbench(AiSdkAdapter);
const agentWith = (settings: object) => new ToolLoopAgent({ ...modelSettings(bench.url), ...settings });

toolLoopCases(bench, {
  agent: (tools, subagents) => agentWith({ tools: toolsOf(tools, subagents) }),
  delegate: (name) => ({ name, args: { task: 'Do it' } }),
  twoSteps: { stopWhen: isStepCount(2) },
  approveAll: { toolApproval: () => 'user-approval' },
});

test("call options reach prepareCall, whose tools and context serve an approved call beside the module's", async () => {
  const ended: string[] = [];
  const whoami = tool({
    inputSchema: z.object({}),
    contextSchema: z.object({ thread: z.string() }),
    execute: (_input, { context }) => context.thread,
  });
  const agent = agentWith({
    callOptionsSchema: z.object({ thread: z.string() }),
    experimental_toolApprovalSecret: 'a secret that is long enough to sign with',
    onToolExecutionEnd: ({ toolCall }: any) => void ended.push(toolCall.toolName),
    prepareCall: ({ options, ...call }: any) => ({
      ...call,
      tools: { whoami },
      activeTools: ['whoami'],
      toolsContext: { whoami: options },
      toolApproval: { whoami: { type: 'user-approval', reason: 'Reveal it?' } },
    }),
  });
  bench.replies(calls('whoami'), 'Done.');
  const chat = bench.chat(agent, (run: AguiRun) => ({ options: { thread: run.threadId } }));
  const paused = await chat.say('Who?');
  expect(bench.lastRequest.tools.map(({ name }) => name)).toEqual(['whoami', 'clock']);
  expect(paused.interrupts).toMatchObject([{ message: 'Reveal it?' }]);
  const run = await chat.answer(paused.interrupts, { approved: true });
  expect(run.resultOf(paused.call('whoami').id)).toBe(chat.client.threadId);
  expect(ended).toEqual(['whoami']);
});

test('a call that the policy denies gets its reason as the result, and asks nobody', async () => {
  const tools = { wipe: toolOf({ execute: () => 'wiped' }) };
  bench.replies(calls('wipe'), 'Refused.', 'Bye.');
  const chat = bench.chat(agentWith({ tools, toolApproval: { wipe: { type: 'denied', reason: 'Never.' } } }));
  const run = await chat.say('Wipe');
  expect([run.resultOf(run.call('wipe').id), run.text]).toEqual(['Never.', 'Refused.']);
  expect((await chat.say('Thanks')).text).toBe('Bye.');
});

test('a generator tool sends its last value, or a safe error', async () => {
  const counting = (fail: boolean) =>
    toolOf({
      async *execute() {
        yield 'one';
        if (fail) throw new Error('hunter2');
        yield 'two';
      },
    });
  bench.replies(calls('good', 'bad'), 'Done.');
  const run = await bench.chat(agentWith({ tools: { good: counting(false), bad: counting(true) } })).say('Count');
  expect(run.resultOf(run.call('good').id)).toBe('two');
  expect(run.resultOf(run.call('bad').id)).not.toMatch(/one|hunter2/);
});

test("the SDK's timeout ends the run with an error that says so", async () => {
  bench.replies({ text: 'Hm', end: 'hang' });
  const run = await bench.chat(agentWith({}), { timeout: { totalMs: 50 } }).say('Think');
  expect(run.events.at(-1)).toMatchObject({ type: EventType.RUN_ERROR, code: 'agent_timeout' });
});

test('outside the adapter, agentTool is an ordinary tool', async () => {
  bench.replies({ calls: [{ name: 'ask', args: { task: 'Look' } }] }, 'Seen.', 'Done.');
  const ask = agentTool(agentWith({}), { description: 'Ask' });
  await agentWith({ tools: { ask } }).generate({ prompt: 'Go' });
  expect(bench.lastRequest.results).toMatchObject([{ name: 'ask', text: 'Seen.' }]);
});
