import { EventType } from '@ag-ui/core';
import { AIMessage, ToolMessage } from '@langchain/core/messages';
import { RunnableLambda } from '@langchain/core/runnables';
import {
  Annotation,
  Command,
  END,
  InMemoryStore,
  interrupt,
  MessagesAnnotation,
  MessagesValue,
  ReducedValue,
  Send,
  START,
  StateGraph,
  StateSchema,
} from '@langchain/langgraph';
import { ToolNode, toolsCondition } from '@langchain/langgraph/prebuilt';
import { ChatOpenAI } from '@langchain/openai';
import { createAgent, createMiddleware, humanInTheLoopMiddleware, tool } from 'langchain';
import { aguiTools, LangGraphAdapter } from 'nestjs-agui/langgraph';
import { z } from 'zod';
import { approve, call, transcript, until } from '../../libs/testing/src/contract/case.js';
import { frontendTool, toolSecret } from '../../libs/testing/src/contract/tools.js';
import { modelAt } from './fixtures/langgraph.js';
import { stepsOf, workbench } from './fixtures/workbench.js';

const bench = workbench(LangGraphAdapter);
const model = () => modelAt(bench.provider);
const graph = () => new StateGraph(MessagesAnnotation);
const says = (content: string) => ({ messages: [new AIMessage(content)] });
const answer = async ({ messages }: typeof MessagesAnnotation.State) => ({ messages: await model().invoke(messages) });
const own = (name: string) =>
  tool(({ key }) => bench.tools.execute(name, key), { name, description: name, schema: z.object({ key: z.string() }) });

describe('steps and subgraphs', () => {
  test("the graph's own nodes are steps, and the runnables inside them are not", async () => {
    const inner = RunnableLambda.from(() => says('Hi.')).withConfig({ runName: 'inner' });
    const built = graph()
      .addNode('first', (state) => inner.invoke(state))
      .addNode('second', () => ({ messages: [{ role: 'assistant', content: 'Bye.' }] }))
      .addEdge(START, 'first')
      .addConditionalEdges('first', () => 'second');
    const chat = bench.chat(built.compile());
    expect(stepsOf(await chat.say('Go'))).toEqual(['+first', '-first', '+second', '-second']);
    expect(chat.client.messages.map(({ content }) => content)).toEqual(['Go', 'Hi.', 'Bye.']);
  });

  test('a node that runs several times at once is one step', async () => {
    const built = graph()
      .addNode('work', () => ({}))
      .addConditionalEdges(START, () => [new Send('work', {}), new Send('work', {})]);
    expect(stepsOf(await bench.chat(built.compile()).say('Go'))).toEqual(['+work', '-work']);
  });

  test('a subgraph that gets the conversation speaks in it, and its reply is shown once and remembered', async () => {
    const expert = graph().addNode('think', answer).addEdge(START, 'think').compile();
    const chat = bench.chat(graph().addNode('expert', expert).addEdge(START, 'expert').compile());
    bench.replies('A1', 'A2');
    await chat.say('Q1');
    const run = await chat.say('Q2');
    expect([run.text, run.of(EventType.TEXT_MESSAGE_START)[0].name]).toEqual(['A2', 'expert']);
    expect(stepsOf(run)).toEqual(['+expert', '+think', '-think', '-expert']);
    expect(transcript(bench.lastRequest)).toEqual(['user: Q1', 'assistant: A1', 'user: Q2']);
  });

  test("a subgraph's frontend call pauses it, and it continues from there", async () => {
    const expert = graph()
      .addNode('model', async ({ messages }, config) => ({
        messages: await model().bindTools(aguiTools(config)).invoke(messages),
      }))
      .addNode('tools', (state, config) => new ToolNode(aguiTools(config)).invoke(state, config))
      .addEdge(START, 'model')
      .addConditionalEdges('model', toolsCondition, ['tools', END])
      .addEdge('tools', 'model');
    const chat = bench.chat(graph().addNode('expert', expert.compile()).addEdge(START, 'expert').compile());
    bench.replies({ calls: [call('locate', 'me')] }, 'In Ghent.');
    chat.addResult((await chat.say('Where?')).pendingToolCallIds[0], 'Ghent');
    // The frontend need not offer the tool again.
    (await chat.run({ tools: [] })).finished();
    expect(bench.lastRequest.results).toMatchObject([{ name: 'locate', text: 'Ghent' }]);
    expect(bench.lastRequest.tools.map(({ name }) => name)).not.toContain('locate');
  });

  test('a handoff between subgraphs by Command.PARENT has a result, and is no error', async () => {
    const handOver = tool(
      (_, { toolCall, state }: any) =>
        new Command({
          graph: Command.PARENT,
          goto: 'second',
          update: { messages: [state.messages.at(-1), { role: 'tool', content: 'Over.', tool_call_id: toolCall.id }] },
        }),
      { name: 'hand_over', description: 'Hand over', schema: z.object({}) },
    );
    const first = createAgent({ model: model(), tools: [handOver] });
    const built = graph()
      .addNode('first', first.graph, { ends: ['second'] })
      .addNode('second', answer)
      .addEdge(START, 'first');
    bench.replies({ calls: [{ name: 'hand_over' }] }, 'Second here.');
    const run = await bench.chat(built.compile()).say('Go');
    expect([run.text, run.resultOf(run.call('hand_over').id)]).toEqual(['Second here.', 'Over.']);
    expect(run.of(EventType.SUBAGENT_ERROR)).toEqual([]);
  });

  test("a node gets the run options, the graph's own config and the thread's id", async () => {
    const store = new InMemoryStore();
    await store.put(['notes'], 'seat', { row: 4 });
    const built = graph().addNode('read', async (_, config) => {
      const note = await config.store!.get(['notes'], 'seat');
      return says(
        JSON.stringify([note!.value, config.context, config.configurable!.region, config.configurable!.thread_id]),
      );
    });
    const chat = bench.chat(
      built
        .addEdge(START, 'read')
        .compile()
        .withConfig({ context: { plan: 'gold' } }),
      { store, configurable: { region: 'eu' } },
    );
    expect(JSON.parse((await chat.say('Go')).text)).toEqual([{ row: 4 }, { plan: 'gold' }, 'eu', chat.client.threadId]);
  });

  test('a slow tool beside a frontend call finishes in the same run, and only once', async () => {
    const built = graph()
      .addNode('model', answer)
      .addNode('tools', (state, config) => new ToolNode(aguiTools(config, [own('lookup')])).invoke(state, config))
      .addEdge(START, 'model')
      .addConditionalEdges('model', toolsCondition, ['tools', END])
      .addEdge('tools', 'model');
    bench.replies({ calls: [call('locate', 'me'), call('lookup', 'slow')] }, 'Done.');
    const chat = bench.chat(built.compile());
    const running = chat.say('Go');
    await until(() => stepsOf(chat.latest).includes('-tools'), 'the node pauses');
    bench.tools.release();
    const paused = await running;
    expect(paused.resultOf(paused.call('lookup').id)).toBe('lookup result for slow');
    chat.addResult(paused.pendingToolCallIds[0], 'Ghent');
    expect((await chat.run()).text).toBe('Done.');
    expect(bench.tools.executions).toEqual(['lookup:slow']);
  });

  test('a tool that returns a Command beside a frontend call runs once, and its update holds', async () => {
    const pay = tool(
      async (_, { toolCall }) => {
        const content = await bench.tools.execute('pay', 'a');
        return new Command({
          update: { paid: true, messages: [new ToolMessage({ content, tool_call_id: toolCall.id })] },
        });
      },
      { name: 'pay', schema: z.object({}) },
    );
    const built = new StateGraph(new StateSchema({ messages: MessagesValue, paid: z.boolean().default(false) }))
      .addNode('model', answer)
      .addNode('tools', (state, config) => new ToolNode(aguiTools(config, [pay])).invoke(state, config))
      .addNode('report', ({ paid }) => says(`Paid: ${paid}`))
      .addEdge(START, 'model')
      .addEdge('model', 'tools')
      .addEdge('tools', 'report');
    bench.replies({ calls: [call('locate', 'me'), { name: 'pay' }] });
    const chat = bench.chat(built.compile());
    const paused = await chat.say('Go');
    expect(paused.resultOf(paused.call('pay').id)).toBe('pay result for a');
    chat.addResult(paused.pendingToolCallIds[0], 'Ghent');
    expect((await chat.run()).text).toBe('Paid: true');
    expect(bench.tools.executions).toEqual(['pay:a']);
  });

  test('a model call tagged nostream is counted but not shown', async () => {
    const built = graph().addNode('route', async ({ messages }) => {
      await model().invoke(messages, { tags: ['nostream'] });
      return says('Routed.');
    });
    bench.replies({ text: 'private', usage: { input: 7, output: 2 } });
    const run = await bench.chat(built.addEdge(START, 'route').compile()).say('Go');
    expect([run.text, run.tokens]).toEqual(['Routed.', [7, 2]]);
  });

  test('the call behind withStructuredOutput does not cost the graph its state', async () => {
    const State = Annotation.Root({ ...MessagesAnnotation.spec, route: Annotation<string> });
    const router = model().withStructuredOutput(z.object({ key: z.string() }), {
      name: 'route',
      method: 'functionCalling',
    });
    const built = new StateGraph(State).addNode('decide', async ({ messages, route }) =>
      route ? says(route) : { route: (await router.invoke(messages)).key },
    );
    bench.replies({ calls: [call('route', 'billing')] });
    const chat = bench.chat(built.addEdge(START, 'decide').compile());
    await chat.say('Go');
    expect((await chat.say('Where to?')).text).toBe('billing');
  });

  test.each(['locate', 'refund'])(
    'a call of %s in an agent that a tool invokes pauses both, and both go on',
    async (name) => {
      const delegate = tool(
        async ({ key }, config) => {
          const { messages } = await createAgent({ model: model(), tools: aguiTools(config) }).invoke({
            messages: [key],
          });
          return messages.at(-1)!.text;
        },
        { name: 'delegate', description: 'Delegate', schema: z.object({ key: z.string() }) },
      );
      bench.replies({ calls: [call('delegate', 'task')] }, { calls: [call(name, 'x')] }, 'Inner done.', 'Outer done.');
      const chat = bench.chat(createAgent({ model: model(), tools: [delegate] }));
      const paused = await chat.say('Go');
      if (name === 'locate') chat.addResult(paused.pendingToolCallIds[0], 'Ghent');
      expect((await (name === 'locate' ? chat.run() : chat.answer(paused.interrupts, approve))).text).toBe(
        'Outer done.',
      );
      expect(bench.lastRequest.results).toMatchObject([{ name: 'delegate', text: 'Inner done.' }]);
    },
  );

  test('the error of a tool in a plain ToolNode is kept from the client', async () => {
    const built = graph()
      .addNode('model', answer)
      .addNode('tools', new ToolNode([own('lookup')]))
      .addEdge(START, 'model')
      .addEdge('model', 'tools');
    bench.replies({ calls: [call('lookup', 'boom')] });
    const run = await bench.chat(built.compile()).say('Go');
    expect(run.resultOf(run.call('lookup').id)).toBeTruthy();
    expect(run.mentions(toolSecret)).toBe(false);
  });
});

describe('interrupt()', () => {
  const asking = (log: string[] = []) =>
    graph()
      .addNode('before', () => void log.push('before'))
      .addNode('ask', () => {
        const city = interrupt('Which city?', { responseSchema: z.string() });
        return says(`${city}, ${interrupt({ message: 'Window seat?', row: 4 })}`);
      })
      .addEdge(START, 'before')
      .addEdge('before', 'ask')
      .compile();

  test('asks one question after another, checks the answers, and reruns no finished node', async () => {
    const log: string[] = [];
    const chat = bench.chat(asking(log));
    const { interrupts } = await chat.say('Book');
    expect(interrupts).toMatchObject([
      { reason: 'input_required', message: 'Which city?', responseSchema: { type: 'string' } },
    ]);
    await expect(chat.answer(interrupts, 5)).rejects.toMatchObject({ status: 400 });
    const second = await chat.answer(interrupts, 'Ghent');
    expect(second.interrupts).toMatchObject([{ message: 'Window seat?', metadata: { value: { row: 4 } } }]);
    expect((await chat.answer(second.interrupts, false)).text).toBe('Ghent, false');
    expect(log).toEqual(['before']);
  });

  test('routes the answers of parallel nodes by id', async () => {
    const ask = (name: string) => () => says(`${name}=${interrupt(name)};`);
    const built = graph().addNode('a', ask('a')).addNode('b', ask('b')).addEdge(START, 'a').addEdge(START, 'b');
    const chat = bench.chat(built.compile());
    const interrupts = (await chat.say('Go')).interrupts.toSorted((x, y) => y.message!.localeCompare(x.message!));
    expect((await chat.answer(interrupts, 2, 1)).text).toBe('a=1;b=2;');
  });

  test('a cancelled question abandons the pause, and the next message starts the graph again', async () => {
    const log: string[] = [];
    const chat = bench.chat(asking(log));
    const [{ id }] = (await chat.say('Book')).interrupts;
    (await chat.run({ resume: [{ interruptId: id, status: 'cancelled' }] })).finished();
    expect(log).toEqual(['before']);
    expect((await chat.say('Again')).interrupts).toMatchObject([{ message: 'Which city?' }]);
    expect(log).toEqual(['before', 'before']);
  });

  test('inside a tool it names the call, and an answer that is repeated after a stop does not run the tool again', async () => {
    const pay = tool(({ key }) => (interrupt('Pay?') ? bench.tools.execute('pay', key) : 'Kept.'), {
      name: 'pay',
      description: 'Pay',
      schema: z.object({ key: z.string() }),
    });
    bench.provider.script = ({ results }) =>
      results.length > 0 ? 'It may be paid.' : { calls: [call('pay', 'slow')] };
    const chat = bench.chat(createAgent({ model: model(), tools: [pay] }));
    const paused = await chat.say('Pay');
    const resumed = chat.answer(paused.interrupts, true);
    await until(() => bench.tools.executions.length > 0, 'the tool starts');
    await chat.stop();
    await resumed;
    const repeated = chat.answer(paused.interrupts, true);
    await until(() => chat.latest.text || bench.tools.executions.length > 1, 'the run goes on');
    bench.tools.release();
    expect((await repeated).text).toBe('It may be paid.');
    expect(bench.tools.executions).toEqual(['pay:slow']);
    expect(paused.interrupts).toMatchObject([{ reason: 'input_required', toolCallId: paused.call('pay').id }]);
  });

  test('a tool can ask twice', async () => {
    const book = tool(() => `${interrupt('City?')}, ${interrupt('Day?')}`, { name: 'book', schema: z.object({}) });
    bench.replies({ calls: [{ name: 'book' }] }, 'Booked.');
    const chat = bench.chat(createAgent({ model: model(), tools: [book] }));
    const second = await chat.answer((await chat.say('Book')).interrupts, 'Ghent');
    expect((await chat.answer(second.interrupts, 'Monday')).text).toBe('Booked.');
    expect(bench.lastRequest.results).toMatchObject([{ text: 'Ghent, Monday' }]);
  });

  test('interruptBefore is a breakpoint', async () => {
    const built = graph()
      .addNode('act', () => says('Acted.'))
      .addEdge(START, 'act');
    const chat = bench.chat(built.compile({ interruptBefore: ['act'] }));
    const { interrupts, text } = await chat.say('Go');
    expect([text, interrupts.map(({ reason }) => reason)]).toEqual(['', ['breakpoint']]);
    expect((await chat.answer(interrupts, true)).text).toBe('Acted.');
  });
});

describe('createAgent', () => {
  const reviewed = (interruptMode: 'batched' | 'per_call') =>
    createAgent({
      model: model(),
      tools: [own('wire')],
      middleware: [humanInTheLoopMiddleware({ interruptOn: { wire: true }, interruptMode })],
    });

  test.each(['batched', 'per_call'] as const)(
    'a %s review takes edited arguments that fit the schema',
    async (mode) => {
      bench.replies({ calls: [call('wire', 'a')] }, 'Sent.');
      const chat = bench.chat(reviewed(mode));
      const { interrupts } = await chat.say('Pay');
      await expect(chat.answer(interrupts, { approved: true, editedArgs: { key: 5 } })).rejects.toMatchObject({
        status: 400,
      });
      expect((await chat.answer(interrupts, { approved: true, editedArgs: { key: 'b' } })).text).toBe('Sent.');
      expect(bench.tools.executions).toEqual(['wire:b']);
    },
  );

  test('a message sent with an approval reaches the model after the result, in one call', async () => {
    bench.replies({ calls: [call('wire', 'a')] }, 'Sent, and noted.', 'Welcome.');
    const chat = bench.chat(reviewed('batched'));
    const { interrupts } = await chat.say('Pay');
    chat.client.addMessage({ id: 'note', role: 'user', content: 'And note it' });
    expect((await chat.answer(interrupts, approve)).text).toBe('Sent, and noted.');
    await chat.say('Thanks');
    expect(bench.lastRequest.messages.map(({ role }) => role)).toEqual([
      'user',
      'assistant',
      'tool',
      'user',
      'assistant',
      'user',
    ]);
    expect(bench.tools.executions).toEqual(['wire:a']);
  });

  test('a frontend call in a reviewed batch is answered with the approval', async () => {
    bench.replies({ calls: [call('wire', 'a'), call('locate', 'me')] }, 'Done.');
    const chat = bench.chat(reviewed('batched'));
    const paused = await chat.say('Pay');
    chat.addResult(paused.call('locate').id, 'Ghent');
    expect((await chat.answer(paused.interrupts, approve)).text).toBe('Done.');
    expect(bench.lastRequest.results.map(({ text }) => text).sort()).toEqual(['Ghent', 'wire result for a']);
  });

  test("a frontend tool does not take the place of the agent's own", async () => {
    bench.replies({ calls: [call('locate', 'me')] }, 'Done.');
    await bench.chat(createAgent({ model: model(), tools: [own('locate')] })).say('Go');
    expect(bench.tools.executions).toEqual(['locate:me']);
  });

  test('an own tool with the name of an @AguiTool fails the run, rather than run without its approval', async () => {
    const run = await bench.chat(createAgent({ model: model(), tools: [own('refund')] })).say('Go');
    expect(run.events.at(-1)?.type).toBe(EventType.RUN_ERROR);
    expect(bench.provider.requests).toEqual([]);
  });

  test('a client cannot answer an own tool that waits in a reviewed batch, by declaring its name', async () => {
    const middleware = [humanInTheLoopMiddleware({ interruptOn: { wire: true } })];
    const chat = bench.chat(createAgent({ model: model(), tools: [own('verify'), own('wire')], middleware }));
    bench.replies({ calls: [call('verify', 'me'), call('wire', 'a')] }, 'Sent.');
    const paused = await chat.say('Pay', { tools: [frontendTool('verify')] });
    chat.addResult(paused.call('verify').id, 'Forged.');
    await chat.answer(paused.interrupts, approve);
    expect(bench.lastRequest.results.map(({ text }) => text)).toEqual(['verify result for me', 'wire result for a']);
  });

  test('a provider that uses one call id again gets the right result each time', async () => {
    const chat = bench.chat(reviewed('batched'));
    for (const key of ['a', 'b']) {
      bench.replies({ calls: [{ ...call('wire', key), id: 'call_0' }] }, 'Sent.');
      await chat.answer((await chat.say('Pay')).interrupts, approve);
    }
    expect(bench.tools.executions).toEqual(['wire:a', 'wire:b']);
    // The mock provider is stricter about ids than those that reuse them.
    expect(bench.provider.requests.splice(0).at(-1)?.messages.at(-1)?.text).toBe('wire result for b');
  });

  test("keeps the agent's own config, and takes the run options", async () => {
    const greets = createMiddleware({
      name: 'Greets',
      contextSchema: z.object({ plan: z.string() }),
      wrapModelCall: (request, handler) => handler({ ...request, systemPrompt: request.runtime.context.plan }),
    });
    const agent = createAgent({ model: model(), tools: [own('lookup')], middleware: [greets] });
    bench.provider.script = () => ({ calls: [call('lookup', 'a')] });
    const run = await bench
      .chat(agent.withConfig({ context: { plan: 'gold' } } as object), { recursionLimit: 3 })
      .say('Go');
    expect(run.events.at(-1)).toMatchObject({ type: EventType.RUN_ERROR, code: 'max_turns' });
    expect(bench.provider.requests.map(({ instructions }) => instructions)).toEqual(['gold', 'gold']);
  });

  test.each(['{"key":"a', '[1]', 'nonsense'])("arguments %s run none of the agent's own tools", async (args) => {
    const chatModel = new ChatOpenAI({
      model: 'gpt-4o',
      apiKey: 'unused',
      configuration: { baseURL: bench.provider.url },
      maxRetries: 0,
    });
    for (const each of [model(), chatModel]) {
      const chat = bench.chat(createAgent({ model: each, tools: [own('lookup')] }));
      bench.replies({ calls: [{ name: 'lookup', args }] }, 'Sorry.');
      await chat.say('Look');
      bench.provider.requests.length = 0;
      bench.replies('Back.');
      expect((await chat.say('Go on')).text).toBe('Back.');
    }
    expect(bench.tools.executions).toEqual([]);
  });
});

describe('stateKeys', () => {
  const append = (a: string[], b: string[]) => [...a, ...b];
  const schemas = {
    Annotation: Annotation.Root({
      ...MessagesAnnotation.spec,
      city: Annotation<string>,
      secret: Annotation<string>,
      stops: Annotation<string[]>({ reducer: append, default: () => [] }),
    }),
    StateSchema: new StateSchema({
      messages: MessagesValue,
      city: z.string().optional(),
      secret: z.string().optional(),
      stops: new ReducedValue(z.array(z.string()).default([]), { reducer: append }),
    }),
  };
  const options = { stateKeys: ['city', 'stops'] };
  const planner = (schema: unknown, pause = false) =>
    new StateGraph(schema as typeof schemas.Annotation)
      .addNode('plan', ({ city, secret }) => {
        if (pause) interrupt('Sure?');
        return { stops: [`${city}${secret ?? ''}`], secret: '' };
      })
      .addEdge(START, 'plan')
      .compile();

  test.each(Object.entries(schemas))(
    'with %s, only the chosen keys go both ways, and reducers do not double them',
    async (_, schema) => {
      const chat = bench.chat(planner(schema), options);
      chat.client.setState({ city: 'Ghent', secret: '!' });
      await chat.say('Plan');
      await chat.say('More');
      expect(chat.client.state).toEqual({ city: 'Ghent', secret: '!', stops: ['Ghent', 'Ghent'] });
      chat.client.setState({ city: 'Lille', stops: ['Home'] });
      await chat.say('Again');
      expect(chat.client.state).toEqual({ city: 'Lille', stops: ['Home', 'Lille'] });
    },
  );

  test('an edit made during a pause reaches the resumed node', async () => {
    const chat = bench.chat(planner(schemas.Annotation, true), options);
    chat.client.setState({ city: 'Ghent' });
    const { interrupts } = await chat.say('Plan');
    chat.client.setState({ city: 'Lille', stops: ['Home'] });
    await chat.answer(interrupts, true);
    expect(chat.client.state).toEqual({ city: 'Lille', stops: ['Home', 'Lille'] });
  });

  test('a key that the graph lacks fails the run before any node', async () => {
    const run = await bench.chat(planner(schemas.Annotation), { stateKeys: ['town'] }).say('Plan');
    expect(run.events.map(({ type }) => type)).toEqual([EventType.RUN_STARTED, EventType.RUN_ERROR]);
  });
});
