import { Annotation, MemorySaver, START, StateGraph } from '@langchain/langgraph';
import { ChatOpenAI } from '@langchain/openai';
import { createAgent, tool } from 'langchain';
import { MockProvider } from 'nestjs-agui/testing';
import { z } from 'zod';
import { hasReducer, isGraphRun, lendCheckpointer, originalError, runnableOf } from './internals.js';

const State = Annotation.Root({ plain: Annotation<number>, sum: Annotation<number>({ reducer: (a, b) => a + b }) });
const graph = new StateGraph(State)
  .addNode('one', () => ({ plain: 1 }))
  .addEdge(START, 'one')
  .compile();

describe('LangGraph still', () => {
  test('saves to a checkpointer under `__pregel_checkpointer`', async () => {
    const saver = new MemorySaver();
    await graph.invoke({}, { configurable: { thread_id: 't', ...lendCheckpointer(saver) } });
    expect(Object.keys(saver.storage)).toEqual(['t']);
  });

  test('tells callbacks that a run is a graph in its serialised id', async () => {
    const starts: boolean[] = [];
    const observer = { awaitHandlers: true, handleChainStart: (chain: any) => void starts.push(isGraphRun(chain)) };
    await graph.invoke({}, { callbacks: [observer] });
    expect([starts[0], starts.slice(1).includes(true)]).toEqual([true, false]);
  });

  test('names the channels that have a reducer as we expect', () => {
    expect([graph.channels.plain, graph.channels.sum].map(hasReducer)).toEqual([false, true]);
  });
});

test("createAgent still rebuilds from `options`, names its model's node as we expect, and brands the errors it wraps", async () => {
  const provider = await MockProvider.start(({ results }) =>
    results.length > 0 ? 'Done' : { calls: [{ name: 'added' }] },
  );
  const thrown = new Error('Down');
  const added = tool(() => Promise.reject(thrown), { name: 'added', schema: z.object({}) });
  const model = new ChatOpenAI({ model: 'gpt-5', apiKey: 'none', configuration: { baseURL: provider.url } });
  const runnable = runnableOf(createAgent({ model }), {
    beside: () => [added],
    guard: async (_call, invoke) => invoke(),
  });
  const error = await runnable.graph.invoke({ messages: ['Go'] } as never).catch((each: unknown) => each);
  await provider.close();
  expect(provider.requests[0].tools.map(({ name }) => name)).toEqual(['added']);
  expect(Object.keys(runnable.graph.nodes)).toContain(runnable.modelNode);
  expect(originalError(error)).toBe(thrown);
});
