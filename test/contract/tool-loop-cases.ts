import { EventType } from '@ag-ui/core';
import { ForbiddenException } from '@nestjs/common';
import { z } from 'zod';
import { until } from '../../libs/testing/src/contract/case.js';
import type { Workbench } from './fixtures/tool-loop.js';

export interface ToolSpec {
  inputSchema?: z.ZodType;
  execute: (args: any) => unknown;
  approval?: boolean;
  /** The text that the model gets in place of the result. */
  forModel?: string;
}

export interface Framework {
  agent: (tools?: Record<string, ToolSpec>, subagents?: Record<string, unknown>) => unknown;
  delegate: (name: string) => { name: string; args: unknown };
  /** Run options that allow two model calls. */
  twoSteps: object;
  /** Run options that ask for approval of every tool. */
  approveAll: object;
}

export const calls = (...names: string[]) => ({ calls: names.map((name) => ({ name, args: {} })) });

/** What the AI SDK and Mastra adapters both do beyond the contract. */
export function toolLoopCases(bench: Workbench, framework: Framework) {
  const { agent, delegate } = framework;
  const attachments = () => bench.lastRequest.messages.flatMap((m) => (m.role === 'user' ? m.attachments : []));

  test('each model call is a step, up to the limit in the run options', async () => {
    bench.replies(calls('clock'), calls('clock'), 'Too late.');
    const run = await bench.chat(agent(), framework.twoSteps).say('Time?');
    const outline = run.events.flatMap((event: any) => event.stepName ?? event.toolCallName ?? []);
    expect(outline).toEqual(['step-1', 'clock', 'step-1', 'step-2', 'clock', 'step-2']);
    expect(bench.provider.requests).toHaveLength(2);
  });

  test('a URL that the model cannot fetch is named in the prompt, and never downloaded', async () => {
    bench.replies('I cannot open it.', 'Still here.');
    const chat = bench.chat(agent());
    const value = `${bench.filesUrl}/notes.txt`;
    (await chat.say([{ type: 'document', source: { type: 'url', mimeType: 'text/plain', value } }])).finished();
    expect(bench.lastRequest.text).toContain(value);
    expect(attachments()).toEqual([]);
    expect((await chat.say('Go on')).text).toBe('Still here.');
  });

  test('a URL without a media type reaches a model that can fetch it', async () => {
    bench.replies('A cat.');
    const url = `${bench.filesUrl}/cat`;
    (await bench.chat(agent()).say([{ type: 'image', source: { type: 'url', value: url } }])).finished();
    expect(attachments()).toEqual([{ kind: 'image', url }]);
  });

  test('a frontend tool cannot replace a tool of the agent', async () => {
    bench.replies(calls('balance'), 'Done.');
    const chat = bench.chat(agent({ balance: { execute: () => 'from the server' } }));
    const run = await chat.say('Balance?', { tools: [{ name: 'balance', description: 'Mine', parameters: {} }] });
    expect(run.resultOf(run.call('balance').id)).toBe('from the server');
    expect(run.pendingToolCallIds).toEqual([]);
  });

  test('a run stopped during a tool keeps the usage of its model call', async () => {
    let release: ((result: string) => void) | undefined;
    bench.replies({ ...calls('slow'), usage: { input: 70, output: 9, cached: 30, reasoning: 4 } });
    const chat = bench.chat(agent({ slow: { execute: () => new Promise((resolve) => (release = resolve)) } }));
    const running = chat.say('Wait');
    await until(() => release && chat.latest.of(EventType.TOOL_CALL_END).length > 0, 'the tool starts');
    await chat.stop();
    expect((await running).finished('cancelled').usage).toMatchObject([
      { model: 'gpt-5', inputTokens: 70, outputTokens: 9, cachedInputTokens: 30, reasoningTokens: 4 },
    ]);
    release!('late');
  });

  test.each([false, true])("the model sees a tool's error only if it is a 4xx (approval: %s)", async (approval) => {
    const failing = (error: Error) => ({ approval, execute: () => Promise.reject(error) });
    bench.replies(calls('crash', 'refuse'), 'Both failed.');
    const chat = bench.chat(
      agent({ crash: failing(new Error('password=hunter2')), refuse: failing(new ForbiddenException('Not yours.')) }),
    );
    let run = await chat.say('Try');
    if (approval) run = await chat.answer(run.interrupts, { approved: true }, { approved: true });
    expect(run.text).toBe('Both failed.');
    expect(JSON.stringify(bench.lastRequest.body)).toContain('Not yours.');
    expect(JSON.stringify([bench.lastRequest.body, run.events])).not.toContain('hunter2');
  });

  test.each([false, true])(
    'toModelOutput decides what the model sees on every turn (approval: %s)',
    async (approval) => {
      bench.replies(calls('report'), 'Read.', 'Again.');
      const chat = bench.chat(agent({ report: { approval, execute: () => ({ rows: 'bulky' }), forModel: 'brief' } }));
      const run = await chat.say('Report');
      if (approval) await chat.answer(run.interrupts, { approved: true });
      await chat.say('Once more');
      const results = bench.provider.requests.map(({ messages }) => messages.find(({ role }) => role === 'tool')?.text);
      expect(results).toEqual([undefined, 'brief', 'brief']);
    },
  );

  test("an approved call's arguments go through the tool's schema once", async () => {
    const inputSchema = z.object({ cents: z.number().transform((cents) => cents / 100) });
    bench.replies({ calls: [{ name: 'pay', args: { cents: 500 } }] }, 'Paid.');
    const chat = bench.chat(agent({ pay: { approval: true, inputSchema, execute: (args) => args } }));
    const paused = await chat.say('Pay');
    const run = await chat.answer(paused.interrupts, { approved: true });
    expect(run.resultOf(paused.call('pay').id)).toBe('{"cents":5}');
  });

  test("a policy of approving everything covers the agent's tools, not the module's", async () => {
    bench.replies(calls('clock', 'pay'), 'Paid.');
    const chat = bench.chat(agent({ pay: { execute: () => 'paid' } }), framework.approveAll);
    const paused = await chat.say('Pay');
    expect(paused.interrupts.map(({ toolCallId }) => toolCallId)).toEqual([paused.call('pay').id]);
    expect(paused.resultOf(paused.call('clock').id)).toBe('noon');
    expect((await chat.answer(paused.interrupts, { approved: true })).text).toBe('Paid.');
  });

  test('a subagent whose model fails ends with SUBAGENT_ERROR, and its parent goes on', async () => {
    bench.replies({ calls: [delegate('clerk')] }, { error: { status: 400, message: 'sk-secret' } }, 'No luck.');
    const run = await bench.chat(agent({}, { clerk: agent() })).say('Delegate');
    expect(run.of(EventType.SUBAGENT_ERROR)).toHaveLength(1);
    expect(run.text).toBe('No luck.');
    expect(JSON.stringify([bench.lastRequest.body, run.events])).not.toContain('sk-secret');
  });

  test('approvals two subagents deep can be declined and then granted, each on new agent objects', async () => {
    let paid = 0;
    const pay = { approval: true, execute: () => `payment ${++paid}` };
    const team = () => agent({}, { boss: agent({}, { clerk: agent({ pay }) }) });
    bench.replies(
      { calls: [delegate('boss')] },
      { calls: [delegate('clerk')] },
      calls('pay'),
      calls('pay'),
      'A',
      'B',
      'C',
    );
    const chat = bench.chat(team());
    const first = await chat.say('Delegate');
    const started = first.of(EventType.SUBAGENT_STARTED).map(({ subagentRunId }) => subagentRunId);
    expect(first.interrupts).toMatchObject([{ toolCallId: first.call('pay').id, subagentRunId: started[1] }]);
    expect(first.of(EventType.SUBAGENT_FINISHED).map(({ outcome }) => outcome?.type)).toEqual([
      'suspended',
      'suspended',
    ]);

    bench.serve(team());
    const second = await chat.answer(first.interrupts, { approved: false, reason: 'Ask again' });
    expect(bench.lastRequest.results[0].text).toContain('Ask again');
    expect(paid).toBe(0);

    bench.serve(team());
    const third = await chat.answer(second.interrupts, { approved: true });
    expect(third.resultOf(second.call('pay').id)).toBe('payment 1');
    expect([...started, undefined].map((id) => third.textOf(id))).toEqual(['B', 'A', 'C']);
    expect([first, second, third].map(({ tokens }) => tokens[0])).toEqual([30, 10, 30]);
  });

  test("a subagent's approval and its parent's wait together", async () => {
    const pay = { approval: true, execute: () => 'paid' };
    bench.replies(
      { calls: [delegate('clerk'), ...calls('sign').calls] },
      calls('pay'),
      'Clerk done.',
      'All done.',
      'Bye.',
    );
    const chat = bench.chat(agent({ sign: pay }, { clerk: agent({ pay }) }));
    const paused = await chat.say('Go');
    expect((await chat.answer(paused.interrupts, { approved: true }, { approved: true })).text).toBe('All done.');
    expect(bench.lastRequest.results.map(({ text }) => text).sort()).toEqual(['Clerk done.', 'paid']);
    expect((await chat.say('Thanks')).text).toBe('Bye.');
  });

  test('two approvals in one step of a subagent each run once', async () => {
    const paid: string[] = [];
    const paying = (name: string) => ({ approval: true, execute: () => paid.push(name) });
    bench.replies({ calls: [delegate('clerk')] }, calls('rent', 'tax'), 'Clerk done.', 'All done.');
    const chat = bench.chat(agent({}, { clerk: agent({ rent: paying('rent'), tax: paying('tax') }) }));
    let run = await chat.say('Pay');
    // Mastra asks for a subagent's approvals one at a time.
    while (!run.text) {
      run = await chat.answer(run.interrupts, ...run.interrupts.map(() => ({ approved: true })));
    }
    expect([run.text, paid]).toEqual(['All done.', ['rent', 'tax']]);
  });

  test("a repeated resume does not run a subagent's approved tool again", async () => {
    let paid = 0;
    const down = { error: { status: 401, message: 'Down.' } };
    bench.replies({ calls: [delegate('clerk')] }, calls('pay'), 'Clerk done.', down, 'All done.');
    const chat = bench.chat(agent({}, { clerk: agent({ pay: { approval: true, execute: () => ++paid } }) }));
    const { interrupts } = await chat.say('Pay');
    expect((await chat.answer(interrupts, { approved: true })).events.at(-1)?.type).toBe(EventType.RUN_ERROR);
    expect((await chat.answer(interrupts, { approved: true })).text).toBe('All done.');
    expect([paid, bench.lastRequest.results[0].text]).toEqual([1, 'Clerk done.']);
  });

  test('a stop reaches the model of a subagent', async () => {
    bench.replies({ calls: [delegate('clerk')] }, { text: 'Thinking', end: 'hang' }, 'Back.');
    const chat = bench.chat(agent({}, { clerk: agent() }));
    const running = chat.say('Delegate');
    await until(() => chat.latest.mentions('Thinking'), 'the subagent speaks');
    await chat.stop();
    (await running).finished('cancelled');
    await until(() => bench.lastRequest.aborted, 'its connection closes');
    expect((await chat.say('Go on')).text).toBe('Back.');
  });

  test("a provider's file handle reaches that provider as a file", async () => {
    bench.replies('Read.');
    const source = { type: 'file', provider: 'openai', mimeType: 'application/pdf', value: 'file-abc' } as const;
    await bench.chat(agent()).say([{ type: 'document', source }]);
    expect(JSON.stringify(bench.lastRequest.body)).toContain('"file_id":"file-abc"');
  });

  test('an object that is no agent fails the run', async () => {
    expect((await bench.chat({}).say('Hello')).events.at(-1)?.type).toBe(EventType.RUN_ERROR);
  });
}
