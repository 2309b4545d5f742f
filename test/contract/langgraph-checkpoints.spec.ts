import { randomUUID } from 'node:crypto';
import { AIMessage } from '@langchain/core/messages';
import {
  Annotation,
  END,
  MemorySaver,
  MessagesAnnotation,
  MessagesDeltaValue,
  START,
  StateGraph,
  StateSchema,
} from '@langchain/langgraph';
import { deltaChannelHistoryTests, validate } from '@langchain/langgraph-checkpoint-validation';
import { createAgent } from 'langchain';
import type { ThreadRecords } from 'nestjs-agui/adapter';
import { LangGraphAdapter } from 'nestjs-agui/langgraph';
import { ThreadCheckpointSaver } from '../../libs/langgraph/src/checkpoints/thread-checkpoint-saver.js';
import { approve, call, transcript } from '../../libs/testing/src/contract/case.js';
import { modelAt } from './fixtures/langgraph.js';
import { workbench } from './fixtures/workbench.js';

const bench = workbench(LangGraphAdapter);
const storedBytes = async () => (await bench.context.records.list('')).flat().join('').length;

const Counting = Annotation.Root({
  ...MessagesAnnotation.spec,
  heard: Annotation<string[]>({ reducer: (a, b) => [...a, ...b], default: () => [] }),
});
/** Replies with what it remembers in a key that no message holds. */
const remembering = () =>
  new StateGraph(Counting)
    .addNode('note', ({ messages, heard }) => {
      const { text } = messages.at(-1)!;
      return { heard: [text], messages: [new AIMessage([...heard, text].join())] };
    })
    .addEdge(START, 'note');

describe('checkpoints', () => {
  test('follow an edit, a regeneration and a return to the first branch', async () => {
    const chat = bench.chat(remembering().compile());
    await chat.say('a');
    await chat.say('b');
    const first = chat.client.messages;
    chat.client.setMessages([...first.slice(0, 2), { id: first[2].id, role: 'user', content: 'edited' }]);
    expect((await chat.run()).text).toBe('a,edited');
    expect((await chat.say('c')).text).toBe('a,edited,c');
    chat.client.setMessages(first.slice(0, 1));
    expect((await chat.run()).text).toBe('a');
    chat.client.setMessages(first);
    expect((await chat.say('d')).text).toBe('a,b,d');
  });

  test('of a subgraph with its own memory follow the branch too', async () => {
    const inner = remembering().compile({ checkpointer: true });
    const chat = bench.chat(
      new StateGraph(MessagesAnnotation).addNode('inner', inner).addEdge(START, 'inner').compile(),
    );
    await chat.say('a');
    await chat.say('b');
    const [a, reply, b] = chat.client.messages;
    chat.client.setMessages([a, reply, { id: b.id, role: 'user', content: 'edited' }]);
    await chat.run();
    expect(chat.client.messages.at(-1)?.content).toBe('a,edited');
  });

  test("belong to the thread's owner and go with the thread, whatever checkpointer the graph has", async () => {
    const checkpointer = new MemorySaver();
    const graph = remembering().compile({ checkpointer });
    const [alice, bob] = ['alice', 'bob'].map((user) => bench.chat(graph, undefined, user));
    const threadId = (bob.client.threadId = alice.client.threadId);
    await bob.say('of bob');
    expect((await alice.say('of alice')).text).toBe('of alice');
    expect(await storedBytes()).toBeGreaterThan(0);
    expect(checkpointer.storage).toEqual({});

    await fetch(`${bench.app.url}/threads/${threadId}`, { method: 'DELETE', headers: alice.client.headers });
    expect(await storedBytes()).toBe(0);
    expect((await bob.say('still')).text).toBe('of bob,still');
  });

  test('of one agent are not read by another, which gets the messages', async () => {
    const chat = bench.chat(remembering().compile());
    await chat.say('a');
    await bench.app.run(
      'other',
      { threadId: chat.client.threadId, messages: [{ id: 'b', role: 'user', content: 'b' }] },
      { user: 'token-of-alice' },
    );
    chat.client.setMessages([]);
    expect((await chat.say('c')).text).toBe('a,c');
    expect((await chat.stored()).messages.map(({ content }) => content)).toEqual(['a', 'a', 'b', 'b', 'c', 'a,c']);
  });

  test('let a turn with an approval be regenerated without running any tool again', async () => {
    const chat = bench.chat(createAgent({ model: modelAt(bench.provider) }));
    bench.replies({ calls: [call('stock', 'tea'), call('refund', 'a')] }, 'First.', 'Second.');
    await chat.answer((await chat.say('Refund')).interrupts, approve);
    chat.client.setMessages(chat.client.messages.slice(0, 1));
    expect((await chat.run()).text).toBe('Second.');
    expect(bench.lastRequest.results.map(({ name }) => name)).toContain('refund');
    expect(bench.tools.executions).toHaveLength(2);
  });

  const answer = async ({ messages }: any) => ({ messages: [await modelAt(bench.provider).invoke(messages)] });
  const chatting = (state: any) =>
    new StateGraph(state).addNode('answer', answer).addEdge(START, 'answer').addEdge('answer', END).compile();
  test.each([
    ['createAgent', () => createAgent({ model: modelAt(bench.provider) })],
    [
      'a subgraph',
      () =>
        new StateGraph(MessagesAnnotation).addNode('sub', chatting(MessagesAnnotation)).addEdge(START, 'sub').compile(),
    ],
    ['a DeltaChannel', () => chatting(new StateSchema({ messages: MessagesDeltaValue }))],
  ])('of %s take no more room for a late turn than for an early one', async (_, build) => {
    bench.provider.script = () => ({ text: ['x'.repeat(1000)] });
    const chat = bench.chat(build());
    const sizes = [];
    for (let turn = 0; turn < 12; turn++) {
      await chat.say(`Q${turn}`);
      sizes.push(await storedBytes());
    }
    expect(transcript(bench.lastRequest)).toHaveLength(23);
    expect(sizes[11] - sizes[10]).toBeLessThan((sizes[2] - sizes[1]) * 1.1);
  });
});

describe("LangGraph's validation suite", () => {
  // Records can be written only under a run's lease, so one run stays open for the whole suite.
  let end: () => void;
  let running: Promise<unknown>;
  beforeAll(async () => {
    await new Promise<void>((started) => {
      const hold = () => new Promise<void>((resolve) => ((end = resolve), started()));
      running = bench
        .chat(new StateGraph(MessagesAnnotation).addNode('hold', hold).addEdge(START, 'hold').compile())
        .say('Hold');
    });
  });
  afterAll(() => (end(), running));

  function emptyRecords(): ThreadRecords {
    const { records } = bench.context;
    const own = `${randomUUID()}/`;
    return {
      list: async (...prefixes) =>
        (await records.list(...prefixes.map((prefix) => own + prefix))).map(([key, value]) => [
          key.slice(own.length),
          value,
        ]),
      put: (entries) => records.put(entries.map(([key, value]) => [own + key, value])),
    };
  }

  const initializer = {
    checkpointerName: 'ThreadCheckpointSaver',
    /** Reads go through a new saver, so that they see only what reached the database. */
    async createCheckpointer() {
      const records = emptyRecords();
      const open = () => ThreadCheckpointSaver.open(records, ['only'], 'only');
      const saver = await open();
      saver.getTuple = async (config) => (await open()).getTuple(config);
      saver.list = async function* (config, options) {
        yield* (await open()).list(config, options);
      };
      return saver;
    },
  };
  // The suite is written for Vitest, and this is the one thing in it that Jest lacks.
  Object.assign(expect, { soft: expect });
  // Its cases for checkpoints older than format 4 do not apply: this store has never held one.
  const everyCase = it;
  const applicable = (name: string, run: () => unknown) => {
    if (!name.includes('migrate pending sends')) everyCase(name, run);
  };
  Object.assign(globalThis, { it: Object.setPrototypeOf(applicable, everyCase) });
  validate(initializer);
  Object.assign(globalThis, { it: everyCase });
  deltaChannelHistoryTests(initializer);
});
