import { AIMessage } from '@langchain/core/messages';
import { Annotation, Command, END, interrupt, MessagesAnnotation, START, StateGraph } from '@langchain/langgraph';
import { ToolNode, toolsCondition } from '@langchain/langgraph/prebuilt';
import { ToolMessage, createAgent, createMiddleware, humanInTheLoopMiddleware, piiMiddleware, tool } from 'langchain';
import { aguiTools, LangGraphAdapter } from 'nestjs-agui/langgraph';
import type { ModelReply } from 'nestjs-agui/testing';
import { z } from 'zod';
import { userMessage } from '../support/app.js';
import { formatsOf, langChainModel, type FormatName } from '../support/models.js';
import { call, expectRestartAfterOverflow, shown, stage, UNKNOWN, type Scene } from './scenes.js';

// Before any run, since loading them could outlast a lease.
beforeAll(async () => {
  for (const format of formatsOf.langgraph) await langChainModel(format, { origin: 'http://127.0.0.1', url: '' });
});
const { scene, deployOver } = stage(LangGraphAdapter, { job: undefined, shared: { stateKeys: ['log'] } });

const schema = z.object({ key: z.string() });
const own = (s: Scene, name = 'own') => tool(({ key }) => s.work(key), { name, description: name, schema });
const modelOf = (s: Scene, format: FormatName = 'openai-responses') => langChainModel(format, s.provider);
/** The nth reply follows n replies since the user's message. */
const steps =
  (...replies: (ModelReply | string | (() => ModelReply))[]): Scene['script'] =>
  ({ messages }) => {
    const turn = messages.slice(messages.findLastIndex(({ role }) => role === 'user'));
    const reply = replies[turn.filter(({ role }) => role === 'assistant').length];
    return typeof reply === 'function' ? reply() : reply;
  };

async function agent(s: Scene, config: object = {}, format?: FormatName) {
  const model = await modelOf(s, format);
  s.build = () => createAgent({ model, tools: [own(s)], ...config });
}

describe('createAgent', () => {
  it.concurrent.each(formatsOf.langgraph)(
    'goes on after crashes in a tool, in a reply with a call and in the answer: %s',
    async (format) => {
      const s = await scene();
      await agent(s, {}, format);
      const thinking = (signature: string) => (format === 'openai-chat' ? undefined : { text: 'Hm.', signature });
      s.script = steps(
        { reasoning: thinking('first'), calls: [call('pay', 'a')] },
        () => s.cut({ reasoning: thinking('second'), text: 'Then b.', calls: [call('own', 'b')] }, 'Then'),
        () => s.cut({ text: 'All done.' }, 'All'),
      );
      s.during.a = s.die;
      const { said, run } = await s.turn();
      expect(said.filter((each) => each !== 'Hm.')).toEqual([
        'go',
        shown('pay', 'a'),
        UNKNOWN,
        'Then b.',
        shown('own', 'b'),
        '= did b',
        'All done.',
      ]);
      expect([s.ran, run.attempts, s.provider.requests.length]).toEqual([['a', 'b'], 4, 5]);
      expect((await s.nextPrompt()).filter((each) => /^(go|pay|own|All done.|more)$/.test(each))).toEqual([
        'go',
        'pay',
        'own',
        'All done.',
        'more',
      ]);
    },
  );

  it.concurrent('runs none of its own tools twice, and keeps what those beside the lost one returned', async () => {
    const s = await scene();
    const note = tool(
      async ({ key }, { toolCall }) => {
        const messages = [new ToolMessage({ content: await s.work(key), tool_call_id: toolCall.id })];
        return new Command({ update: { note: key, messages } });
      },
      { name: 'note', description: 'Notes', schema },
    );
    const notes = createMiddleware({
      name: 'Notes',
      stateSchema: z.object({ note: z.string().default('none') }),
      wrapModelCall: (request, handler) => handler({ ...request, systemPrompt: request.state.note }),
    });
    await agent(s, { tools: [own(s), note], middleware: [notes] });
    s.script = steps({ calls: [call('own', 'slow'), call('note', 'noted'), call('pay', 'beside')] }, 'Done.');
    s.during.slow = () => s.saved('did noted').then(() => s.die('did beside'));
    const { said } = await s.turn();
    expect(said.slice(4).sort()).toEqual([UNKNOWN, '= did beside', '= did noted', 'Done.']);
    expect(s.ran.sort()).toEqual(['beside', 'noted', 'slow']);
    expect(s.provider.requests.map(({ instructions }) => instructions)).toEqual(['none', 'noted']);
  });

  it.concurrent('still pauses for an approval and a frontend call that stood beside the lost call', async () => {
    const s = await scene();
    await agent(s);
    const tools = [{ name: 'pick', description: 'Picks', parameters: {} }];
    s.script = steps({ calls: [call('refund', 'r'), { ...call('pick', 'p'), id: 'p' }, call('own', 'o')] }, 'Done.');
    s.during.o = s.die;
    const { thread } = await s.turn({ messages: [userMessage('go')], tools });
    expect(thread.interrupts).toHaveLength(1);
    s.during.r = s.die;
    const { said } = await s.turn({
      messages: [{ id: 'picked', role: 'tool', toolCallId: 'p', content: 'red' }],
      resume: [{ interruptId: thread.interrupts[0].id, status: 'resolved', payload: { approved: true } }],
    });
    expect(said.slice(4).sort()).toEqual([UNKNOWN, UNKNOWN, '= red', 'Done.']);
    expect([s.ran, s.provider.requests.length]).toEqual([['o', 'r'], 2]);
  });

  it.concurrent(
    'runs a tool that its middleware had approved once, and then reads a message sent meanwhile',
    async () => {
      const s = await scene();
      await agent(s, { middleware: [humanInTheLoopMiddleware({ interruptOn: { own: true } })] });
      s.script = ({ text }) => (text === 'go' ? { calls: [call('own', 'wire')] } : `Read ${text}.`);
      s.during.wire = s.die;
      const [{ id }] = (await s.turn()).thread.interrupts;
      const resume = [{ interruptId: id, status: 'resolved', payload: { approved: true } }];
      const { said } = await s.turn({ resume, messages: [userMessage('this')] });
      expect(said).toEqual(['go', shown('own', 'wire'), UNKNOWN, 'this', 'Read this.']);
      expect([s.ran, s.provider.requests.length]).toEqual([['wire'], 2]);
    },
  );

  it.concurrent('ends a lost subagent as unknown, and keeps what its tools did', async () => {
    const s = await scene();
    const model = await modelOf(s);
    const research = tool(
      async (_, config) => {
        const inner = createAgent({ model, tools: aguiTools(config, [own(s)]) });
        return (await inner.invoke({ messages: [{ role: 'user', content: 'task' }] })).messages.at(-1)!.text;
      },
      { name: 'research', description: 'Delegates', schema },
    );
    await agent(s, { tools: [research] });
    const outer = steps({ calls: [call('research', 'x')] }, 'Done.');
    const inner = steps({ calls: [call('own', 'one')] }, { calls: [call('pay', 'two')] });
    s.script = (request) => (request.text === 'task' ? inner : outer)(request);
    s.during.two = s.die;
    const { said } = await s.turn();
    expect(said.sort()).toEqual(
      [
        'go',
        shown('research', 'x'),
        UNKNOWN,
        shown('own', 'one'),
        '= did one',
        shown('pay', 'two'),
        UNKNOWN,
        'Done.',
      ].sort(),
    );
    expect(s.ran).toEqual(['one', 'two']);
    expect(await s.nextPrompt()).toEqual(['go', 'research', expect.stringMatching(/unknown/), 'Done.', 'more']);
  });

  it.concurrent('masks input and results in every attempt, and stores no state from before a mask', async () => {
    const s = await scene();
    await agent(s, { middleware: [piiMiddleware('email', { strategy: 'redact', applyToToolResults: true })] });
    s.script = steps({ calls: [call('pay', 'kim@example.org')] }, () => s.cut({ text: 'Mailed it.' }, 'Mailed'));
    const { said } = await s.turn('to wren@example.org');
    expect(said[0]).toBe('to [REDACTED_EMAIL]');
    expect(s.provider.requests.at(-1)!.results[0].text).toBe('did [REDACTED_EMAIL]');
    const records = s.records.join();
    expect([records.includes('to [REDACTED_EMAIL]'), records.includes('wren@')]).toEqual([true, false]);
  });

  it.concurrent('starts again with less history after an overflow, and goes on from there after a crash', async () => {
    const s = await scene();
    await agent(s);
    await expectRestartAfterOverflow(s);
  });

  it.concurrent("takes back a lost subagent's text, which its middleware has not masked yet", async () => {
    const s = await scene();
    const model = await modelOf(s);
    const middleware = [createMiddleware({ name: 'Mask', afterModel: () => s.work('mask').then(() => undefined) })];
    const research = tool(
      async () => (await createAgent({ model, middleware }).invoke({ messages: 'task' })).messages.at(-1)!.text,
      { name: 'research', description: 'Delegates', schema },
    );
    await agent(s, { tools: [research] });
    const outer = steps({ calls: [call('research', 'x')] }, 'Done.');
    s.script = (request) => (request.text === 'task' ? 'A secret.' : outer(request));
    s.during.mask = s.die;
    expect((await s.turn()).said).toEqual(['go', shown('research', 'x'), UNKNOWN, 'Done.']);
  });

  it('hands over on a deploy once the tools in flight have ended', async () => {
    const {
      said,
      ranBefore,
      scene: s,
    } = await deployOver('b', async (s) => {
      await agent(s);
      s.script = steps({ calls: [call('own', 'a'), call('own', 'b')] }, { calls: [call('own', 'c')] }, 'Done.');
    });
    expect(said.slice(3)).toEqual(['= did a', '= did b', shown('own', 'c'), '= did c', 'Done.']);
    expect([ranBefore, s.ran, s.provider.requests.length]).toEqual([['a', 'b'], ['a', 'b', 'c'], 3]);
  });
});

const State = Annotation.Root({
  ...MessagesAnnotation.spec,
  log: Annotation<string[]>({ reducer: (a, b) => [...new Set([...a, ...b])], default: () => [] }),
});
const graph = () => new StateGraph(State) as any;
const node = (s: Scene, key: string) => async () => ({ log: [key], messages: [new AIMessage(await s.work(key))] });
const report = ({ log }: any) => ({ messages: [new AIMessage(log.join())] });
/** A graph whose nodes follow each other. */
const chain = (nodes: Record<string, unknown>, options?: object) =>
  graph().addSequence(nodes).addEdge(START, Object.keys(nodes)[0]).compile(options);

describe('a hand-built graph', () => {
  it.concurrent('runs only the node in flight again, also in a subgraph, and keeps and shares its state', async () => {
    const s = await scene('shared');
    s.build = () =>
      chain({ a: node(s, 'a'), inner: chain({ b: node(s, 'b'), c: node(s, 'c') }), d: node(s, 'd'), report });
    s.during = { a: s.die, c: s.die, d: s.die };
    const { said, thread } = await s.turn();
    expect(said).toEqual(['go', 'did a', 'did b', 'did c', 'did d', 'a,b,c,d']);
    expect(s.ran).toEqual(['a', 'a', 'b', 'c', 'c', 'd', 'd']);
    expect(thread.state).toEqual({ log: ['a', 'b', 'c', 'd'] });
    s.build = () => chain({ e: node(s, 'e'), report });
    expect((await s.turn('more')).said.at(-1)).toBe('a,b,c,d,e');
  });

  it.concurrent('does not run a finished branch again, and replaces the text of the one in flight', async () => {
    const s = await scene();
    const model = await modelOf(s);
    s.build = () =>
      graph()
        .addNode({ quick: node(s, 'branch'), slow: async () => ({ messages: [await model.invoke('speak')] }), report })
        .addEdge(START, 'quick')
        .addEdge(START, 'slow')
        .addEdge(['quick', 'slow'], 'report')
        .compile();
    s.during.branch = () => s.shows('Slow');
    s.script = () => s.cut({ text: 'Slow words.' }, 'Slow', 'did branch');
    expect((await s.turn()).said).toEqual(['go', 'did branch', 'Slow words.', 'branch']);
    expect(s.ran).toEqual(['branch']);
  });

  it.concurrent(
    'gives a node that runs again the outcome of its call, also past the checkpoint of a branch',
    async () => {
      const s = await scene();
      const model = await modelOf(s);
      const act = async (_: unknown, config: any) => {
        const reply = await model.bindTools(aguiTools(config)).invoke('act');
        const { messages } = await new ToolNode(aguiTools(config)).invoke({ messages: [reply] }, config);
        await s.work('after');
        return { messages: [reply, ...messages] };
      };
      s.build = () =>
        graph()
          .addNode({ act, side: node(s, 'side') })
          .addEdge(START, 'act')
          .addEdge(START, 'side')
          .compile();
      s.script = () => ({ calls: [call('pay', 'once')] });
      s.during = { side: () => s.shows('did once'), after: () => s.die('did side') };
      expect((await s.turn()).said.at(-1)).toBe('= did once');
      expect(s.ran.sort()).toEqual(['after', 'after', 'once', 'side']);
    },
  );

  it.concurrent('runs no tool of a ToolNode twice', async () => {
    const s = await scene();
    const model = await modelOf(s);
    s.build = () =>
      graph()
        .addNode('model', async ({ messages }: any, config: any) => ({
          messages: await model.bindTools(aguiTools(config, [own(s)])).invoke(messages),
        }))
        .addNode('tools', (state: any, config: any) => new ToolNode(aguiTools(config, [own(s)])).invoke(state, config))
        .addEdge(START, 'model')
        .addConditionalEdges('model', toolsCondition, ['tools', END])
        .addEdge('tools', 'model')
        .compile();
    s.script = steps({ calls: [call('own', 'lost'), call('own', 'kept'), call('pay', 'paid')] }, 'Done.');
    s.during.lost = () => s.shows('did paid').then(() => s.die('did kept'));
    expect((await s.turn()).said.slice(4).sort()).toEqual([UNKNOWN, '= did kept', '= did paid', 'Done.']);
    expect([s.ran.sort(), s.provider.requests.length]).toEqual([['kept', 'lost', 'paid'], 2]);
  });

  it.concurrent('runs no approved tool twice in an agent that is a node', async () => {
    const s = await scene();
    const middleware = [humanInTheLoopMiddleware({ interruptOn: { own: true } })];
    const member = createAgent({ model: await modelOf(s), tools: [own(s)], middleware });
    s.build = () => chain({ member: member.graph, last: node(s, 'last') });
    s.script = steps({ calls: [call('own', 'wire')] }, 'Done.');
    s.during.wire = s.die;
    await s.turn();
    const { said } = await s.answer({ approved: true });
    expect(said).toEqual(['go', shown('own', 'wire'), UNKNOWN, 'Done.', 'did last']);
    expect(s.ran).toEqual(['wire', 'last']);
    expect(s.provider.requests.at(-1)!.results[0].text).toContain('Outcome unknown');
  });

  it.concurrent('lets a node mask a reply that an earlier attempt has shown', async () => {
    const s = await scene();
    const model = await modelOf(s);
    const mask = async ({ messages }: any) => {
      await s.work('mask');
      return { messages: [new AIMessage({ id: messages.at(-1).id, content: 'Masked.' })] };
    };
    s.build = () => chain({ speak: async () => ({ messages: [await model.invoke('speak')] }), mask });
    s.script = () => 'A secret.';
    s.during.mask = s.die;
    expect((await s.turn()).said).toEqual(['go', 'Masked.']);
    expect(s.provider.requests).toHaveLength(1);
  });

  it.concurrent('gives a repeated node its answer, and never takes that for the next question', async () => {
    const s = await scene();
    const ask = async () => {
      const first = interrupt('First?');
      await s.work('asked');
      return { log: [first, interrupt('Second?')] };
    };
    const side = async () => (interrupt('Side?'), node(s, 'late')());
    s.build = () =>
      graph()
        .addNode({ ask, side, other: async () => (interrupt('Other?'), await s.work('stuck'), {}), report })
        .addEdge(START, 'ask')
        .addEdge(START, 'side')
        .addEdge(START, 'other')
        .addEdge(['ask', 'side', 'other'], 'report')
        .compile();
    await s.turn();
    s.during.stuck = () => s.saved('Second?').then(() => s.die('did late'));
    const { thread } = await s.answer('yes');
    expect(thread.interrupts.map(({ message }: any) => message)).toEqual(['Second?']);
    expect((await s.answer('no')).said.at(-1)).toBe('yes,no,late');
  });

  it('hands over between two nodes on a deploy, and still stops at a breakpoint', async () => {
    const {
      ranBefore,
      thread,
      scene: s,
    } = await deployOver('a', (s) => {
      s.build = () => chain({ a: node(s, 'a'), b: node(s, 'b'), c: node(s, 'c'), report }, { interruptBefore: ['c'] });
    });
    expect([ranBefore, s.ran, thread.interrupts]).toMatchObject([['a'], ['a', 'b'], [{ reason: 'breakpoint' }]]);
    expect((await s.answer(true)).said).toEqual(['go', 'did a', 'did b', 'did c', 'a,b,c']);
  });
});
