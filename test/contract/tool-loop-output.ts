import { EventType } from '@ag-ui/core';
import { z } from 'zod';
import type { FormatName } from '../support/models.js';
import type { Workbench } from './fixtures/tool-loop.js';
import { calls, type Framework, type ToolSpec } from './tool-loop-cases.js';

export interface OutputFramework extends Pick<Framework, 'delegate' | 'twoSteps'> {
  agent: (format: FormatName, tools?: Record<string, ToolSpec>, subagents?: Record<string, unknown>) => Promise<any>;
  /** Run options that ask for an object. */
  typed: (schema: z.ZodType) => object;
  /** Run options that end the loop once this tool is called. */
  stopAt: (tool: string) => object;
}

export const answers = (messages: any[]) => messages.flatMap((m) => (m.role === 'assistant' && m.content) || []);

/** Rewrites what the provider sends, for events that the mock has no script for. */
export const rewriting =
  (change: (body: string) => string): typeof fetch =>
  async (...request) => {
    const response = await fetch(...request);
    return new Response(change(await response.text()), response);
  };

function linkedOrder() {
  const order = { id: 77, lines: [] as object[] };
  order.lines.push({ order });
  return order;
}

/** How the AI SDK and Mastra adapters both end a run, and what they keep of it. */
export function toolLoopOutputCases(bench: Workbench, { agent, delegate, ...options }: OutputFramework) {
  test('the step limit ends the run as max_turns, and the thread goes on with the results', async () => {
    bench.replies(calls('clock'), calls('clock'), 'Noon.');
    const chat = bench.chat(await agent('openai-chat'), options.twoSteps);
    expect((await chat.say('Time?')).error.code).toBe('max_turns');
    expect((await chat.say('Well?')).text).toBe('Noon.');
    expect(bench.lastRequest.messages.filter(({ role }) => role === 'tool')).toHaveLength(2);
  });

  test('an answer or a pause in the last allowed step is no failure', async () => {
    const payer = await agent('openai-chat', { pay: { approval: true, execute: () => 'paid' } });
    bench.replies(calls('clock'), 'Noon.', calls('clock'), calls('pay'));
    const chat = bench.chat(payer, options.twoSteps);
    (await chat.say('Time?')).finished();
    expect((await chat.say('Pay')).interrupts).toHaveLength(1);
  });

  test('a stop condition that waits for a tool is a success', async () => {
    bench.replies(calls('clock'));
    (await bench.chat(await agent('openai-chat'), options.stopAt('clock')).say('Time?')).finished();
  });

  test('an answer that does not fit the output schema fails the run', async () => {
    bench.replies('{"year":"long ago"}');
    const chat = bench.chat(await agent('openai-chat'), options.typed(z.object({ year: z.number() })));
    expect((await chat.say('When?')).error.code).toBe('agent_error');
  });

  test.each([
    ['length', 'output_truncated'],
    ['content_filter', 'content_filtered'],
  ] as const)('a typed answer that ends early (%s) fails as %s', async (finish, code) => {
    bench.replies({ text: '{"year":', finish });
    const chat = bench.chat(await agent('openai-chat'), options.typed(z.object({ year: z.number() })));
    expect((await chat.say('When?')).error.code).toBe(code);
  });

  test('a typed agent can pause, and gives its result after the answer', async () => {
    bench.replies(calls('pay'), '{"paid":true}');
    const payer = await agent('openai-chat', { pay: { approval: true, execute: () => 'paid' } });
    const chat = bench.chat(payer, options.typed(z.object({ paid: z.boolean() })));
    const run = await chat.answer((await chat.say('Pay')).interrupts, { approved: true });
    expect(run.finished().result).toEqual({ paid: true });
  });

  test.each([
    ['a date', () => ({ id: 77, at: new Date(0), note: undefined })],
    ['a big integer', () => ({ id: 77n })],
    ['a map', () => new Map([['id', 77]])],
    ['a cycle', linkedOrder],
  ])('a result with %s reaches client and model, of a subagent too', async (_kind, execute) => {
    const tools = { place: { execute } };
    const team = await agent('openai-chat', tools, { clerk: await agent('openai-chat', tools) });
    bench.replies(calls('place'), { calls: [delegate('clerk')] }, calls('place'), 'Placed.', 'Done.', 'Bye.');
    const chat = bench.chat(team);
    const run = await chat.say('Order');
    (await chat.say('Thanks')).finished();
    const [, own, , nested, , later] = bench.provider.requests.map(
      ({ messages }) => messages.find(({ role }) => role === 'tool')?.text,
    );
    const shown = run.of(EventType.TOOL_CALL_RESULT).map(({ content }) => content);
    expect([own, nested, later, shown[0], shown[1]]).toEqual(Array(5).fill(expect.stringContaining('77')));
  });

  test.each([false, true])(
    "a subagent's model gets a safe text for its tool's error (approval: %s)",
    async (approval) => {
      const tools = { query: { approval, execute: () => Promise.reject(new Error('password hunter2')) } };
      const lead = await agent('openai-chat', {}, { clerk: await agent('openai-chat', tools) });
      bench.replies({ calls: [delegate('lead')] }, { calls: [delegate('clerk')] }, calls('query'), 'A.', 'B.', 'C.');
      const chat = bench.chat(await agent('openai-chat', {}, { lead }));
      const first = await chat.say('Look');
      const run = approval ? await chat.answer(first.interrupts, { approved: true }) : first;
      expect(run.text).toBe('C.');
      expect(JSON.stringify([run.events, bench.provider.requests.map(({ body }) => body)])).not.toContain('hunter2');
    },
  );

  test("a subagent's truncated answer is a failed call, and its parent goes on", async () => {
    bench.replies({ calls: [delegate('clerk')] }, { text: 'Pay 10', finish: 'length' }, 'No luck.');
    const team = await agent('openai-chat', {}, { clerk: await agent('openai-chat') });
    const run = await bench.chat(team).say('Ask');
    expect([run.of(EventType.SUBAGENT_ERROR).length, run.text]).toEqual([1, 'No luck.']);
    expect(bench.lastRequest.results[0].text).not.toContain('Pay 10');
  });

  test("Claude's paused turn is continued", async () => {
    bench.replies({ text: 'Searching.', finish: 'pause' }, 'Found it.', 'Bye.');
    const chat = bench.chat(await agent('anthropic'));
    await chat.say('Search');
    expect(answers((await chat.stored()).messages)).toEqual(['Searching.', 'Found it.']);
    expect((await chat.say('Thanks')).text).toBe('Bye.');
  });

  test('a turn that never stops pausing ends as max_turns', async () => {
    bench.provider.script = () => ({ text: 'Searching.', finish: 'pause' });
    expect((await bench.chat(await agent('anthropic')).say('Search')).error.code).toBe('max_turns');
  });

  test("Gemini's search has its sources as the result", async () => {
    const source = { url: 'https://example.com/tides', title: 'Tides' };
    bench.replies({ hosted: [{ kind: 'search', input: 'tides' }], citations: [source], text: 'At noon.' });
    const run = await bench.chat(await agent('gemini')).say('Tides?');
    expect(JSON.parse(run.resultOf(run.call('google_search').id))).toEqual({ sources: [source] });
  });

  test("Gemini's malformed call fails the run", async () => {
    bench.provider.script = () => ({ ...calls('clock'), finish: 'malformed_call' });
    expect((await bench.chat(await agent('gemini')).say('Time?')).error.code).toBe('agent_error');
  });

  test.each([
    ['only reasoning', 'openai-responses', { reasoning: { text: 'Hm', signature: 'sig' } }],
    ['only reasoning', 'anthropic', { reasoning: { text: 'Hm' } }],
    ['only white space', 'anthropic', { text: '\n\n' }],
    ['nothing', 'gemini', {}],
  ] as const)('a complete reply of %s on %s leaves a history that is accepted', async (_what, format, reply) => {
    bench.replies(calls('clock'), reply, 'Hello.');
    const chat = bench.chat(await agent(format));
    await chat.say('Hi');
    expect((await chat.say('Hello?')).text).toBe('Hello.');
  });

  test('an overflow in the middle of a loop drops old turns, and runs no tool again', async () => {
    let runs = 0;
    const chat = bench.chat(await agent('anthropic', { read: { execute: () => `${++runs} ${'page '.repeat(1600)}` } }));
    bench.replies('Noted.', calls('read'), 'Read.', 'Bye.');
    await chat.say(`Old notes ${'word '.repeat(1600)}`);
    bench.provider.contextWindow = 3000;
    try {
      expect([(await chat.say('Read it')).text, (await chat.say('Thanks')).text, runs]).toEqual(['Read.', 'Bye.', 1]);
    } finally {
      bench.provider.contextWindow = undefined;
    }
    const requests = bench.provider.requests.splice(0);
    expect(requests.filter(({ refusal }) => refusal && !/too long|context/.test(refusal))).toEqual([]);
    expect(requests.at(-1)!.messages.map(({ text }) => text.slice(0, 7))).toEqual([
      'Read it',
      '',
      '1 page ',
      'Read.',
      'Thanks',
    ]);
  });

  test('a call that waits keeps the result of an earlier call with its id', async () => {
    const tools = { pay: { approval: true, execute: () => 'paid' } };
    bench.replies({ calls: [{ name: 'clock', id: 'call_0' }] }, { calls: [{ name: 'pay', id: 'call_0' }] }, 'Done.');
    const chat = bench.chat(await agent('openai-chat', tools));
    await chat.answer((await chat.say('Pay')).interrupts, { approved: true });
    expect(bench.lastRequest.results.map(({ text }) => text)).toEqual(['noon', 'paid']);
  });

  test('a server that numbers its calls anew in each reply gets every result back, under ids that differ', async () => {
    let count = 0;
    const next = { calls: [{ name: 'next', id: 'call_0' }] };
    bench.replies(next, 'One.', next, next, 'Three.', 'Bye.');
    const chat = bench.chat(await agent('openai-chat', { next: { execute: () => `number ${++count}` } }));
    for (const text of ['Count', 'Twice more', 'Thanks']) (await chat.say(text)).finished();
    const results = bench.lastRequest.messages.filter(({ role }) => role === 'tool');
    expect(results.map(({ text }) => text)).toEqual(['number 1', 'number 2', 'number 3']);
  });
}
