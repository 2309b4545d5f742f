import { createOpenAI } from '@ai-sdk/openai';
import { EventType } from '@ag-ui/core';
import { RequestContext } from '@mastra/core/request-context';
import { createTool } from '@mastra/core/tools';
import { createStep, createWorkflow } from '@mastra/core/workflows';
import type { AguiRun } from 'nestjs-agui';
import { MastraAdapter } from 'nestjs-agui/mastra';
import { z } from 'zod';
import { mastraAgent, register, toolOf, toolsOf } from './fixtures/mastra.js';
import { useWorkbench } from './fixtures/tool-loop.js';
import { calls, toolLoopCases } from './tool-loop-cases.js';

const bench = useWorkbench(MastraAdapter);
const agentWith = (config: object = {}) => register(mastraAgent(bench.url, 'main', config));
const delegate = (name: string) => ({ name: `agent-${name}`, args: { prompt: 'Do it' } });
const question = { suspendSchema: z.object({ message: z.string() }), resumeSchema: z.object({ day: z.string() }) };
const book = createTool({
  id: 'book',
  description: 'Book a day',
  ...question,
  execute: async (_input, { agent }) => agent!.resumeData?.day ?? agent!.suspend({ message: 'Which day?' }),
});

toolLoopCases(bench, {
  agent: (tools = {}, subagents = {}) =>
    register(
      mastraAgent(bench.url, `agent-${Object.keys({ ...tools, ...subagents }).join('-')}`, {
        tools: toolsOf(tools),
        agents: subagents,
      }),
    ),
  delegate,
  twoSteps: { maxSteps: 2 },
  approveAll: { requireToolApproval: true },
});

test('telemetry is switched off unless the app has decided', () => {
  const settings = [undefined, '0'].map((setting) => {
    if (setting) process.env.MASTRA_TELEMETRY_DISABLED = setting;
    else delete process.env.MASTRA_TELEMETRY_DISABLED;
    new MastraAdapter();
    return process.env.MASTRA_TELEMETRY_DISABLED;
  });
  process.env.MASTRA_TELEMETRY_DISABLED = '1';
  expect(settings).toEqual(['1', '0']);
});

test("Mastra's limit of five steps holds when the options name none", async () => {
  bench.provider.script = () => calls('clock');
  expect((await bench.chat(agentWith()).say('Loop')).error.code).toBe('max_turns');
  expect(bench.provider.requests).toHaveLength(5);
});

test('a tool that suspends asks its question, and a new agent object resumes it', async () => {
  bench.replies(calls('book', 'clock'), 'Booked.', 'Bye.');
  const chat = bench.chat(agentWith({ tools: { book } }));
  const paused = await chat.say('Book');
  expect(paused.interrupts).toMatchObject([
    { reason: 'input_required', message: 'Which day?', responseSchema: { required: ['day'] } },
  ]);
  bench.serve(agentWith({ tools: { book } }));
  const run = await chat.answer(paused.interrupts, { day: 'Friday' });
  expect([run.resultOf(paused.call('book').id), run.text]).toEqual(['Friday', 'Booked.']);
  await chat.say('Thanks');
  const results = bench.lastRequest.messages.filter(({ role }) => role === 'tool');
  expect(results.map(({ text }) => text).sort()).toEqual(['Friday', 'noon']);
});

test('a cancelled question does not run the tool again', async () => {
  bench.replies(calls('book'), 'Never mind.');
  const chat = bench.chat(agentWith({ tools: { book } }));
  const [{ id }] = (await chat.say('Book')).interrupts;
  (await chat.run({ resume: [{ interruptId: id, status: 'cancelled' }] })).finished();
  expect(bench.lastRequest.results).toMatchObject([{ text: 'The user did not answer.' }]);
});

test("the model cannot answer a tool's question itself", async () => {
  bench.replies({ calls: [{ name: 'book', args: { resumeData: { day: 'Monday' } } }] });
  expect((await bench.chat(agentWith({ tools: { book } })).say('Book')).interrupts).toHaveLength(1);
});

test("a subagent's question leaves nothing in Mastra's storage, and resumes without it", async () => {
  const team = () => agentWith({ agents: { clerk: mastraAgent(bench.url, 'clerk', { tools: { book } }) } });
  const first = team();
  bench.replies({ calls: [delegate('clerk')] }, calls('book'), 'Clerk done.', 'All done.');
  const chat = bench.chat(first);
  const paused = await chat.say('Book');
  const store = await first.getMastraInstance()!.getStorage()!.getStore('workflows');
  expect((await store!.listWorkflowRuns({ status: 'suspended' })).runs).toEqual([]);
  bench.serve(team());
  const run = await chat.answer(paused.interrupts, { day: 'Friday' });
  expect([run.resultOf(paused.call('book').id), run.text]).toEqual(['Friday', 'All done.']);
});

test('a subagent of an unregistered agent fails rather than pause in one process only', async () => {
  const clerk = mastraAgent(bench.url, 'clerk', { tools: { book } });
  bench.replies({ calls: [delegate('clerk')] }, calls('book'), 'No luck.');
  const run = await bench.chat(mastraAgent(bench.url, 'main', { agents: { clerk } })).say('Book');
  run.finished();
  expect([run.of(EventType.SUBAGENT_ERROR).length, run.text]).toEqual([1, 'No luck.']);
});

test('an agent that names a memory thread of its own is refused', async () => {
  const defaultOptions = { memory: { thread: 'shared', resource: 'everyone' } };
  bench.replies('Hello.');
  const run = await bench.chat(agentWith({ defaultOptions })).say('Hello');
  expect([run.events.at(-1)?.type, bench.provider.requests.length]).toEqual([EventType.RUN_ERROR, 0]);
});

test("a suspended workflow resumes from Mastra's storage", async () => {
  const schemas = { inputSchema: z.object({}), outputSchema: z.object({ day: z.string() }) };
  const ask = createStep({
    id: 'ask',
    ...schemas,
    ...question,
    execute: async ({ resumeData, suspend }) => resumeData ?? suspend({ message: 'Which day?' }),
  });
  const booking = createWorkflow({ id: 'booking', ...schemas })
    .then(ask)
    .commit();
  bench.replies({ calls: [{ name: 'workflow-booking', args: { inputData: {} } }] }, 'Booked.');
  const chat = bench.chat(agentWith({ workflows: { booking } }));
  const paused = await chat.say('Book');
  expect((await chat.answer(paused.interrupts, { day: 'Friday' })).text).toBe('Booked.');
  expect(bench.lastRequest.results[0].text).toContain('Friday');
});

test("a subagent does not download a URL that only its parent's model can fetch", async () => {
  const model = createOpenAI({ baseURL: bench.url, apiKey: 'test' }).chat('gpt-4o');
  bench.replies({ calls: [delegate('clerk')] }, 'Clerk done.', 'All done.');
  const chat = bench.chat(agentWith({ agents: { clerk: mastraAgent(bench.url, 'clerk', { model }) } }));
  const value = `${bench.filesUrl}/report.pdf`;
  const run = await chat.say([{ type: 'document', source: { type: 'url', mimeType: 'application/pdf', value } }]);
  expect(run.text).toBe('All done.');
  const shown = bench.provider.requests.map(({ messages }) => messages.flatMap((m: any) => m.attachments ?? []).length);
  expect(shown).toEqual([1, 0, 1]);
});

test("a model from Mastra's router receives a URL too", async () => {
  bench.replies('A cat.');
  const model = { id: 'custom/model', url: bench.url, apiKey: 'test' };
  const value = `${bench.filesUrl}/cat.png`;
  const run = await bench.chat(agentWith({ model })).say([{ type: 'image', source: { type: 'url', value } }]);
  expect(run.text).toBe('A cat.');
  expect(JSON.stringify(bench.lastRequest.body)).toContain(value);
});

test('approval functions, beforeApproval and the request context decide who is asked', async () => {
  const pay = createTool({
    id: 'pay',
    description: 'Pay',
    inputSchema: z.object({ amount: z.number() }),
    requireApproval: ({ amount }, context) => amount > (context!.requestContext!.limit as number),
    beforeApproval: ({ amount }) => (amount > 1000 ? { proceed: false, output: 'too much' } : undefined),
    execute: async ({ amount }, { requestContext }) => `${amount} in ${String(requestContext.get('thread'))}`,
  });
  bench.replies({ calls: [5, 50, 5000].map((amount) => ({ name: 'pay', args: { amount } })) }, 'Paid.');
  const chat = bench.chat(agentWith({ tools: { pay } }), (run: AguiRun) => ({
    requestContext: new RequestContext(Object.entries({ limit: 10, thread: run.threadId })),
  }));
  const paused = await chat.say('Pay');
  await chat.answer(paused.interrupts, { approved: true });
  const { threadId } = chat.client;
  expect(bench.lastRequest.results.map(({ text }) => text)).toEqual([
    `5 in ${threadId}`,
    `50 in ${threadId}`,
    'too much',
  ]);
});

test("a tool's display transform hides its payloads from the client, not from the model", async () => {
  const transform = { display: { input: () => ({ card: 'hidden' }), output: () => 'hidden' } };
  const charge = toolOf(
    'charge',
    { inputSchema: z.object({ card: z.string() }), execute: () => 'code 987' },
    { transform },
  );
  bench.replies({ calls: [{ name: 'charge', args: { card: 'visa' } }] }, 'Charged.');
  const run = await bench.chat(agentWith({ tools: { charge } })).say('Charge');
  const { id, deltas } = run.call('charge');
  expect([deltas, run.resultOf(id)]).toEqual([['{"card":"hidden"}'], 'hidden']);
  expect(bench.lastRequest.results).toMatchObject([{ text: 'code 987' }]);
});

test('a display transform also hides the result of an approved call from the client', async () => {
  const transform = { display: { output: () => 'hidden' } };
  const charge = toolOf('charge', { approval: true, execute: () => 'code 987' }, { transform });
  bench.replies(calls('charge'), 'Charged.');
  const chat = bench.chat(agentWith({ tools: { charge } }));
  const paused = await chat.say('Charge');
  const resumed = await chat.answer(paused.interrupts, { approved: true });
  expect(resumed.resultOf(paused.call('charge').id)).toBe('hidden');
  expect(JSON.stringify([resumed.events, await chat.stored()])).not.toContain('code 987');
  expect(bench.lastRequest.results).toMatchObject([{ text: 'code 987' }]);
});

test("the agent's processors still run, and a tripwire ends the run", async () => {
  const guard = { id: 'guard', processInput: ({ abort }: any) => abort('rule 7') };
  const run = await bench.chat(agentWith({ inputProcessors: [guard] })).say('Hello');
  expect(run.events.at(-1)).toMatchObject({ type: EventType.RUN_ERROR, code: 'guardrail' });
  expect([run.mentions('rule 7'), bench.provider.requests.length]).toEqual([false, 0]);
});

test('a hook that asks for another iteration cannot skip an approval', async () => {
  bench.replies(calls('pay'));
  const tools = { pay: toolOf('pay', { approval: true, execute: () => 'paid' }) };
  const run = await bench.chat(agentWith({ tools }), { onIterationComplete: () => ({ continue: true }) }).say('Pay');
  expect([run.interrupts.length, bench.provider.requests.length]).toEqual([1, 1]);
});
