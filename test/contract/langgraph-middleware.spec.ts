import { EventType } from '@ag-ui/core';
import { AIMessage, RemoveMessage } from '@langchain/core/messages';
import { MessagesAnnotation, START, StateGraph } from '@langchain/langgraph';
import { ToolNode } from '@langchain/langgraph/prebuilt';
import {
  createAgent,
  createMiddleware,
  modelCallLimitMiddleware,
  modelFallbackMiddleware,
  modelRetryMiddleware,
  piiMiddleware,
  providerStrategy,
  summarizationMiddleware,
  tool,
  toolCallLimitMiddleware,
  toolStrategy,
} from 'langchain';
import { adapterError } from 'nestjs-agui';
import { LangGraphAdapter } from 'nestjs-agui/langgraph';
import { z } from 'zod';
import { call, transcript, until } from '../../libs/testing/src/contract/case.js';
import type { Chat } from '../../libs/testing/src/contract/chat.js';
import { langChainModel } from '../support/models.js';
import { workbench } from './fixtures/workbench.js';

const bench = workbench(LangGraphAdapter);
let model: any;
beforeAll(async () => void (model = await langChainModel('openai-chat', bench.provider)));

const address = 'wren@example.org';
const lookup = tool(({ key }) => bench.tools.execute('lookup', key), {
  name: 'lookup',
  schema: z.object({ key: z.string() }),
});
const contact = tool(() => `It is ${address}`, { name: 'contact', schema: z.object({}) });
const chatWith = (...middleware: any[]) => bench.chat(createAgent({ model, tools: [lookup, contact], middleware }));
const oneNode = (node: any, options?: object) =>
  new StateGraph(MessagesAnnotation).addNode('answer', node, options).addEdge(START, 'answer');
const said = (messages: any[]) => messages.flatMap(({ role, content }) => (role !== 'tool' && content) || []);

async function expectThread(chat: Chat, texts: string[]) {
  expect(said((await chat.stored()).messages)).toEqual(texts);
  expect(said(chat.client.messages)).toEqual(texts);
}

/** The prompts, the thread, its replays and its checkpoints. */
async function expectNoTrace(chat: Chat) {
  const read = (path: string) =>
    fetch(`${bench.app.url}/threads/${chat.client.threadId}${path}`, { headers: chat.client.headers }).then((each) =>
      each.text(),
    );
  const { runs } = JSON.parse(await read('/runs'));
  const replays = await Promise.all(runs.map(({ runId }) => read(`/runs/${runId}/events`)));
  const prompts = bench.provider.requests.map(({ body }) => body);
  const kept = [prompts, await read(''), replays, await bench.context.records.list('')];
  expect(JSON.stringify(kept)).not.toContain('wren');
}

describe('piiMiddleware', () => {
  test.each([
    ['an answer', 'Sent.'],
    ['a failure', { error: { kind: 'overloaded' } }],
    ['a stop', { text: 'Let me', end: 'hang' }],
  ] as const)('keeps masked input masked after %s', async (ending, reply) => {
    const chat = chatWith(piiMiddleware('email'));
    bench.replies(reply, 'At nine.');
    const running = chat.say([{ type: 'text', text: `Write to ${address}` }]);
    if (ending === 'a stop') await until(() => chat.latest.text === 'Let me', 'the reply').then(() => chat.stop());
    await running;
    (await chat.say('Opening hours?')).finished();
    expect(transcript(bench.lastRequest)[0]).toContain('Write to [REDACTED_EMAIL]');
    await expectNoTrace(chat);
  });

  test('blocks one message, and not the turns after it', async () => {
    const chat = chatWith(piiMiddleware('email', { strategy: 'block' }));
    bench.replies('At nine.');
    expect((await chat.say(`Write to ${address}`)).error.code).toBe('guardrail');
    expect((await chat.say('Opening hours?')).text).toBe('At nine.');
    await expectNoTrace(chat);
  });

  test.each([
    ['masks a reply', 'redact', undefined, ['Ask [REDACTED_EMAIL] now']],
    ['masks a truncated reply', 'redact', 'length', ['Ask [REDACTED_EMAIL] now']],
    ['blocks a reply', 'block', undefined, []],
  ] as const)('%s', async (_, strategy, finish, kept) => {
    const chat = chatWith(piiMiddleware('email', { strategy, applyToOutput: true }));
    bench.replies({ text: ['Ask ', address, ' now'], finish }, 'Welcome.');
    await chat.say('Who?');
    await chat.say('Thanks');
    await expectThread(chat, ['Who?', ...kept, 'Thanks', 'Welcome.']);
    await expectNoTrace(chat);
  });

  test.each(['redact', 'block'] as const)('with %s keeps a result from the model after a failure', async (strategy) => {
    const chat = chatWith(piiMiddleware('email', { strategy, applyToToolResults: true }));
    bench.replies({ calls: [{ name: 'contact' }] }, { text: 'It', end: 'eof' });
    expect((await chat.say('Who?')).error.code).toBe(strategy === 'block' ? 'guardrail' : 'stream_cut');
    bench.replies('Welcome.');
    expect((await chat.say('Thanks')).text).toBe('Welcome.');
    expect(JSON.stringify(bench.provider.requests.map(({ body }) => body))).not.toContain('wren');
  });

  test.each([
    ['redact', 'It is [REDACTED_EMAIL]'],
    ['block', '[This result was blocked.]'],
  ] as const)("with %s keeps a result from another agent's model, and in the thread", async (strategy, masked) => {
    const chat = chatWith(piiMiddleware('email', { strategy, applyToToolResults: true }));
    bench.provider.script = ({ text, results }) =>
      text === 'Who?' && !results.length ? { calls: [{ name: 'contact' }] } : 'Done.';
    await chat.say('Who?');
    bench.agent = createAgent({ model });
    chat.agent = 'other';
    (await chat.say('Thanks')).finished();
    // The history that an adapter of any other framework would get.
    const history = bench.context.history.flatMap(({ messages }) => messages);
    expect(history.find(({ role }) => role === 'tool')!.content).toBe(masked);
    expect(JSON.stringify((await chat.stored()).messages)).toContain(address);
  });
});

describe("the app's own guardrail", () => {
  const refuse = ({ messages }) => {
    if (messages.at(-1).text.includes(address)) throw adapterError('guardrail', 'An address');
  };
  const remove = ({ messages }): any =>
    messages.at(-1).text.includes(address)
      ? { messages: [new RemoveMessage({ id: messages.at(-1).id }), new AIMessage('No.')], jumpTo: 'end' }
      : undefined;
  const blocked = '[This message was blocked.]';
  test.each([
    ['throws on input', { beforeAgent: refuse }, address, [blocked]],
    ['removes input', { beforeModel: { hook: remove, canJumpTo: ['end'] } }, address, [blocked, 'No.']],
    ['throws on output', { afterModel: refuse }, 'Who?', ['Who?']],
    ['removes output', { afterModel: { hook: remove, canJumpTo: ['end'] } }, 'Who?', ['Who?', 'No.']],
  ])('that %s leaves nothing of it', async (_, hooks: any, text, kept) => {
    const chat = chatWith(createMiddleware({ name: 'Guard', ...hooks }));
    bench.provider.script = (request) => (request.text === 'Who?' ? address : 'Welcome.');
    await chat.say(text);
    await chat.say('Thanks');
    await expectThread(chat, [...kept, 'Thanks', 'Welcome.']);
    await expectNoTrace(chat);
  });

  test.each([
    ['other text', (text: string) => text.toUpperCase(), 'HI.'],
    ['the same text', (text: string) => text, 'Hi.'],
  ])('that returns %s in a new message leaves one answer', async (_, change, kept) => {
    const node = async ({ messages }) => ({ messages: [new AIMessage(change((await model.invoke(messages)).text))] });
    const chat = bench.chat(oneNode(node).compile());
    bench.replies('Hi.');
    await chat.say('Go');
    await expectThread(chat, ['Go', kept]);
  });

  test('that empties the state at the end takes nothing from the thread', async () => {
    const clear = ({ messages }) => ({ messages: messages.map(({ id }) => new RemoveMessage({ id })) });
    const chat = chatWith(createMiddleware({ name: 'Clear', afterAgent: clear }));
    bench.replies('A1', 'A2');
    await chat.say('Q1');
    await chat.say('Q2');
    await expectThread(chat, ['Q1', 'A1', 'Q2', 'A2']);
    expect(transcript(bench.lastRequest)).toEqual(['user: Q2']);
  });
});

test("summarizationMiddleware's summary is for the model alone, and is not made again on the next turn", async () => {
  const chat = chatWith(summarizationMiddleware({ model, trigger: { messages: 5 }, keep: { messages: 1 } }));
  bench.replies('A1', 'A2', 'The gist.', 'A3', 'A4');
  for (const text of ['Q1', 'Q2', 'Q3', 'Q4']) await chat.say(text);
  await expectThread(chat, ['Q1', 'A1', 'Q2', 'A2', 'Q3', 'A3', 'Q4', 'A4']);
  expect(transcript(bench.lastRequest)).toEqual([
    expect.stringContaining('The gist.'),
    'user: Q3',
    'assistant: A3',
    'user: Q4',
  ]);
});

describe('a second attempt', () => {
  const retry = () => modelRetryMiddleware({ maxRetries: 1, initialDelayMs: 0 });
  const answer = async ({ messages }) => ({ messages: [await model.invoke(messages)] });
  const retryPolicy = { initialInterval: 1, jitter: false, logWarning: false, retryOn: () => true };
  test.each([
    ['modelRetryMiddleware', () => chatWith(retry())],
    ['modelFallbackMiddleware', () => chatWith(modelFallbackMiddleware(model))],
    ["a node's retryPolicy", () => bench.chat(oneNode(answer, { retryPolicy }).compile())],
  ])('by %s takes the place of the first', async (_, start) => {
    const chat = start();
    bench.replies({ text: 'Half', calls: [call('lookup', 'a')], end: 'overloaded' }, 'Whole.');
    (await chat.say('Go')).finished();
    await expectThread(chat, ['Go', 'Whole.']);
    expect(bench.tools.executions).toEqual([]);
  });

  test("that fails too ends the run, and the provider's error is not the answer", async () => {
    const chat = chatWith(retry());
    bench.provider.script = () => ({ error: { kind: 'overloaded' } });
    expect((await chat.say('Go')).error.code).toBe('provider_unavailable');
    await expectThread(chat, ['Go']);
  });
});

test.each([
  ['model calls that ends', () => modelCallLimitMiddleware({ runLimit: 1, exitBehavior: 'end' })],
  ['model calls that throws', () => modelCallLimitMiddleware({ runLimit: 1, exitBehavior: 'error' })],
  ['tool calls that ends', () => toolCallLimitMiddleware({ runLimit: 1, exitBehavior: 'end' })],
  ['tool calls that throws', () => toolCallLimitMiddleware({ runLimit: 1, exitBehavior: 'error' })],
])('a limit on %s is max_turns', async (_, limit) => {
  bench.provider.script = () => ({ calls: [call('lookup', 'a')] });
  const run = await chatWith(limit()).say('Go');
  expect([run.error.code, run.text]).toEqual(['max_turns', '']);
});

test('toolStrategy gives the result, and no message about it', async () => {
  const chat = bench.chat(createAgent({ model, responseFormat: toolStrategy(z.object({ year: z.number() })) }));
  bench.provider.script = ({ tools, text }) => ({
    calls: [{ name: tools.at(-1)!.name, args: { year: Number(text) } }],
  });
  for (const year of [2021, 2022]) {
    const run = await chat.say(String(year));
    expect([run.finished().result, run.text]).toEqual([{ year }, '']);
  }
});

describe('a truncated reply', () => {
  const answer = async ({ messages }) => ({ messages: [await model.invoke(messages)] });

  test('runs none of its calls, also in a plain ToolNode', async () => {
    const graph = oneNode(answer)
      .addNode('tools', new ToolNode([lookup]))
      .addEdge('answer', 'tools');
    bench.replies({ calls: [call('lookup', 'a')], finish: 'length' });
    expect((await bench.chat(graph.compile()).say('Go')).error.code).toBe('output_truncated');
    expect(bench.tools.executions).toEqual([]);
  });

  test('is no failure if its node goes on to a complete one', async () => {
    const again = ({ messages }) => (messages.length < 3 ? 'answer' : '__end__');
    bench.replies({ text: 'Once', finish: 'length' }, 'upon a time.');
    const run = await bench.chat(oneNode(answer).addConditionalEdges('answer', again).compile()).say('Go');
    expect(run.of(EventType.RUN_FINISHED)).toHaveLength(1);
  });
});

test('a typed answer that middleware masks is masked in the result too', async () => {
  bench.replies(JSON.stringify({ to: address }));
  const responseFormat = providerStrategy(z.object({ to: z.string() }));
  const middleware = [piiMiddleware('email', { strategy: 'redact', applyToOutput: true })];
  const chat = bench.chat(createAgent({ model, responseFormat, middleware }));
  expect((await chat.say('Whom do I ask?')).finished().result).toEqual({ to: '[REDACTED_EMAIL]' });
  expect(JSON.stringify(await chat.stored())).not.toContain(address);
});
