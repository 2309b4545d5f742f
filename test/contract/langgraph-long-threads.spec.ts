import { AIMessage } from '@langchain/core/messages';
import {
  Annotation,
  DeltaChannel,
  interrupt,
  MessagesAnnotation,
  MessagesDeltaValue,
  START,
  StateGraph,
  StateSchema,
} from '@langchain/langgraph';
import { AguiAgent, type AdapterContext } from 'nestjs-agui';
import { createAgent, todoListMiddleware } from 'langchain';
import { LangGraphAdapter } from 'nestjs-agui/langgraph';
import { MockProvider } from 'nestjs-agui/testing';
import { call, transcript } from '../../libs/testing/src/contract/case.js';
import { Chat } from '../../libs/testing/src/contract/chat.js';
import { ContractTools, frontendTools, ToolLog } from '../../libs/testing/src/contract/tools.js';
import { startApp } from '../support/app.js';
import { modelAt } from './fixtures/langgraph.js';

let provider: MockProvider;
let app: Awaited<ReturnType<typeof startApp>>;
let agent: unknown;
/** The characters of the records that the newest run has read and written. */
let traffic = 0;
const tools = new ToolLog();

class Measured extends LangGraphAdapter {
  override stream(graph: any, context: AdapterContext<any, any>) {
    traffic = 0;
    const count = <T>(entries: T) => ((traffic += JSON.stringify(entries).length), entries);
    const records: AdapterContext['records'] = {
      list: async (...prefixes) => count(await context.records.list(...count(prefixes))),
      put: (entries) => context.records.put(count(entries)),
    };
    return super.stream(graph, Object.create(context, { records: { value: records } }));
  }
}

const budgets = {
  all: undefined,
  one: { maxTurns: 1 },
  four: { maxTurns: 4 },
  summarised: { maxTurns: 4, summarise: async () => `Up to ${provider.requests.length}` },
};

beforeAll(async () => {
  provider = await MockProvider.start(() => '');
  const agents = Object.entries(budgets).map(([name, history]) => {
    @AguiAgent({ name, adapter: Measured, history, tools: [ContractTools] })
    class Agent {
      create() {
        return agent;
      }
    }
    return Agent;
  });
  app = await startApp({
    providers: [...agents, Measured, ContractTools, { provide: ToolLog, useValue: tools }],
    options: { clientTools: { enabled: true } },
  });
}, 120_000);
beforeEach(() => {
  provider.requests.length = 0;
  provider.contextWindow = undefined;
  provider.script = ({ text }) => `Re ${text.slice(0, 3)}`;
  tools.executions = [];
});
afterAll(() => app.close().finally(() => provider.close()));

function chatWith(budget: keyof typeof budgets, built: unknown) {
  agent = built;
  return new Chat(() => app.url, budget, 'alice', { tools: frontendTools });
}
async function turns(chat: Chat, from: number, to: number, padding = '') {
  for (let turn = from; turn <= to; turn++) (await chat.say(`Q${turn}${padding}`)).finished();
}
const prompt = () => transcript(provider.requests.at(-1)!).map((line) => line.replace(/^\w+: /, '').trim());
const answer = async ({ messages }: any) => ({ messages: [await modelAt(provider).invoke(messages)] });
const graphOf = (state: any, node: any = answer) =>
  new StateGraph(state).addNode('answer', node).addEdge(START, 'answer');

const shapes: [string, () => unknown][] = [
  ['createAgent', () => createAgent({ model: modelAt(provider), middleware: [todoListMiddleware()] })],
  ['a DeltaChannel', () => graphOf(new StateSchema({ messages: MessagesDeltaValue })).compile()],
  [
    'a subgraph with a memory',
    () => graphOf(MessagesAnnotation, graphOf(MessagesAnnotation).compile({ checkpointer: true })).compile(),
  ],
];

test.each(shapes)(
  'with %s, the model gets only the window, and a late turn costs what an early one did',
  async (_, build) => {
    const chat = chatWith('four', build());
    const costs = [];
    for (let turn = 10; turn < 28; turn++) {
      await turns(chat, turn, turn);
      costs.push(traffic);
    }
    expect(prompt()).toEqual(['Q25', 'Re Q25', 'Q26', 'Re Q26', 'Q27'].slice(-prompt().length));
    // The cut moves every third turn.
    expect(Math.max(...costs.slice(-3))).toBeLessThan(Math.max(...costs.slice(6, 9)) * 1.05);
  },
);

test('the summary stands in for what was cut, once', async () => {
  const chat = chatWith('summarised', shapes[0][1]());
  await turns(chat, 1, 9);
  expect(prompt()).toEqual([expect.stringContaining('Up to 7'), 'Q7', 'Re Q7', 'Q8', 'Re Q8', 'Q9']);
});

describe("the graph's other state", () => {
  const sum = (total: number, added: number) => total + added;
  const State = Annotation.Root({
    ...MessagesAnnotation.spec,
    count: Annotation<number>({ reducer: sum, default: () => 0 }),
    deltas: () => new DeltaChannel((all: number[], added: number[]) => [...all, ...added], { snapshotFrequency: 3 }),
  } as any);
  const counting = () =>
    graphOf(State, ({ messages, count, deltas }) => {
      if (messages.at(-1).text === 'Fail') throw new Error('Down');
      return { count: 1, deltas: 1, messages: [new AIMessage(`${count} ${deltas.length} ${messages.length}`)] };
    }).compile();

  test('outlives cuts that leave only the new turn, a failure of the run that cuts, and a regeneration', async () => {
    const chat = chatWith('one', counting());
    await turns(chat, 1, 5);
    expect((await chat.say('Fail')).error.code).toBe('agent_error');
    expect((await chat.say('Q6')).text).toBe('5 5 1');
    chat.client.setMessages(chat.client.messages.slice(0, -1));
    expect((await chat.run()).text).toBe('5 5 1');
  });

  test('outlives the retry with plain messages, which the model then gets', async () => {
    const chat = chatWith(
      'all',
      graphOf(State, async (state) => ({
        count: 1,
        messages: [...(await answer(state)).messages, new AIMessage(`Turn ${state.count}`)],
      })).compile(),
    );
    const signed = { reasoning: { text: 'Hm', signature: 'stale' }, text: 'A1' };
    provider.script = ({ text, body }) =>
      JSON.stringify(body).includes('stale')
        ? { error: { status: 400, message: 'Bad item' } }
        : text === 'Q1'
          ? signed
          : 'A2';
    await turns(chat, 1, 3);
    expect([chat.latest.text, provider.requests.length]).toEqual(['A2Turn 2', 4]);
    expect(prompt().join(' ')).toMatch(/^Q1 A1\s*Turn 0 Q2 A2\s*Turn 1 Q3$/);
  });
});

test('a pause in the turn that cuts goes on', async () => {
  const asking = graphOf(
    MessagesAnnotation,
    (state) => (state.messages.at(-1).text === 'Q5' && interrupt('Sure?'), answer(state)),
  );
  const chat = chatWith('four', asking.compile());
  await turns(chat, 1, 4);
  expect((await chat.answer((await chat.say('Q5')).interrupts, 'Yes')).text).toBe('Re Q5');
  expect(prompt()).toEqual(['Q4', 'Re Q4', 'Q5']);
});

describe('an overflow', () => {
  const padding = ' '.padEnd(400, 'x');
  async function fill(built: unknown) {
    const chat = chatWith('all', built);
    await turns(chat, 1, 4, padding);
    provider.contextWindow = provider.requests.at(-1)!.tokens + 30;
    return chat;
  }

  test("in a graph's first node is retried with less", async () => {
    const chat = await fill(graphOf(MessagesAnnotation).compile());
    await turns(chat, 5, 5, padding);
    expect(prompt().map((text) => text.slice(0, 2))).toEqual(['Q4', 'Re', 'Q5']);
  });

  test('after a node has finished fails the turn without repeating the node, and the next turn fits', async () => {
    let charges = 0;
    const graph = new StateGraph(MessagesAnnotation)
      .addNode('charge', () => ((charges += 1), {}))
      .addNode('answer', answer)
      .addEdge(START, 'charge')
      .addEdge('charge', 'answer');
    const chat = await fill(graph.compile());
    expect([(await chat.say(`Q5${padding}`)).error.code, charges]).toEqual(['context_overflow', 5]);
    expect((await chat.say('Q6')).text).toBe('Re Q6');
  });

  test("after createAgent's tool is retried without running the tool again", async () => {
    const chat = await fill(shapes[0][1]());
    provider.script = ({ results }) => (results.length > 0 ? 'Done.' : { calls: [call('stock', padding)] });
    expect((await chat.say('Q5')).text).toBe('Done.');
    expect([tools.executions.length, provider.requests.at(-2)!.tokens > provider.contextWindow!]).toEqual([1, true]);
  });

  test("after a frontend's result is retried with less", async () => {
    const chat = await fill(shapes[0][1]());
    provider.script = ({ results }) => (results.length > 0 ? 'Done.' : { calls: [call('locate', 'me')] });
    chat.addResult((await chat.say('Q5')).pendingToolCallIds[0], padding);
    expect((await chat.run()).text).toBe('Done.');
    expect(prompt().join()).not.toContain('Q1');
  });
});
