import { EventType } from '@ag-ui/core';
import { MessagesAnnotation, START, StateGraph } from '@langchain/langgraph';
import { FakeListChatModel } from '@langchain/core/utils/testing';
import { createAgent } from 'langchain';
import { LangGraphAdapter } from 'nestjs-agui/langgraph';
import { call, transcript } from '../../libs/testing/src/contract/case.js';
import { formatsOf, langChainModel, type FormatName } from '../support/models.js';
import { workbench } from './fixtures/workbench.js';

const bench = workbench(LangGraphAdapter);
const chatOn = async (format: FormatName) =>
  bench.chat(createAgent({ model: await langChainModel(format, bench.provider) }));
const search = { kind: 'search', input: 'tides' } as const;

test.each(formatsOf.langgraph)('an empty reply on %s is in no later prompt', async (format) => {
  const chat = await chatOn(format);
  bench.replies({ calls: [call('stock', 'tea')] }, {}, 'Yes.');
  (await chat.say('Look')).finished();
  expect((await chat.say('Still there?')).text).toBe('Yes.');
  expect(bench.lastRequest.messages.filter(({ role }) => role === 'assistant')).toHaveLength(1);
});

test.each(['openai-responses', 'anthropic', 'gemini'] as const)(
  'code that %s runs is a call with a result, and the thread goes on',
  async (format) => {
    const chat = await chatOn(format);
    bench.replies({ hosted: [{ kind: 'code', input: 'print(1)', output: '1' }], text: 'One.' }, 'Yes.');
    const run = await chat.say('Count');
    const [{ toolCallId, metadata }] = run.of(EventType.TOOL_CALL_START);
    expect(metadata).toEqual({ providerExecuted: true });
    expect(JSON.stringify(chat.client.messages)).toContain('print(1)');
    expect(run.resultOf(toolCallId)).toBeTruthy();
    expect((await chat.say('Sure?')).text).toBe('Yes.');
  },
);

test('a call without arguments has an empty object', async () => {
  bench.replies({ calls: [{ name: 'locate', args: '' }] });
  const chat = await chatOn('anthropic');
  await chat.say('Where?');
  expect(chat.client.messages.at(-1)).toMatchObject({ toolCalls: [{ function: { arguments: '{}' } }] });
});

describe("Claude's pause_turn", () => {
  test('is continued by createAgent', async () => {
    const chat = await chatOn('anthropic');
    const usage = { input: 5, output: 1 };
    bench.replies(
      { text: 'Searching.', hosted: [search], finish: 'pause', usage },
      { text: 'At noon.', usage },
      'Yes.',
    );
    const run = await chat.say('Tides?');
    expect([run.finished().type, run.text, run.tokens]).toEqual(['RUN_FINISHED', 'Searching.At noon.', [10, 2]]);
    expect(JSON.stringify(bench.lastRequest.body)).toContain('server_tool_use');
    expect((await chat.say('Sure?')).text).toBe('Yes.');
    expect(transcript(bench.lastRequest).join()).toMatch(/Searching\..*At noon\./s);
  });

  test('that never ends is max_turns', async () => {
    bench.provider.script = () => ({ text: 'Wait.', finish: 'pause' });
    expect((await (await chatOn('anthropic')).say('Tides?')).error.code).toBe('max_turns');
  });

  test('that a hand-built graph does not continue is no success', async () => {
    const model = await langChainModel('anthropic', bench.provider);
    const graph = new StateGraph(MessagesAnnotation)
      .addNode('answer', async ({ messages }) => ({ messages: [await model.invoke(messages)] }))
      .addEdge(START, 'answer');
    bench.replies({ text: 'Searching.', finish: 'pause' });
    expect((await bench.chat(graph.compile()).say('Tides?')).error.code).toBe('output_truncated');
  });
});

test("Gemini's search has its sources as the result", async () => {
  const source = { url: 'https://example.com/tides', title: 'Tides' };
  bench.replies({ hosted: [{ kind: 'search', input: 'tides' }], citations: [source], text: 'At noon.' });
  const run = await (await chatOn('gemini')).say('Tides?');
  expect(JSON.parse(run.resultOf(run.call('google_search').id))).toEqual({ sources: [source] });
});

test("Gemini's malformed call is no success", async () => {
  bench.replies({ calls: [call('stock', 'tea')], finish: 'malformed_call' });
  expect((await (await chatOn('gemini')).say('Look')).error.code).toBe('agent_error');
});

test('a model class that never names a finish reason is not taken for a cut stream', async () => {
  const run = await bench.chat(createAgent({ model: new FakeListChatModel({ responses: ['Hi.'] }) })).say('Go');
  expect([run.finished().type, run.text]).toEqual(['RUN_FINISHED', 'Hi.']);
});

test('a linked PDF reaches the model on Chat Completions, or fails the run by name', async () => {
  const source = { type: 'url', value: 'https://example.com/plan.pdf', mimeType: 'application/pdf' } as const;
  bench.replies('Read.');
  const run = await (
    await chatOn('openai-chat')
  ).say([
    { type: 'text', text: 'Read' },
    { type: 'document', source },
  ]);
  expect(JSON.stringify([run.events.at(-1), bench.provider.requests.map(({ body }) => body)])).toContain('plan.pdf');
});
