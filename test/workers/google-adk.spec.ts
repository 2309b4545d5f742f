import {
  AgentTool,
  BaseAgent,
  BasePlugin,
  createEvent,
  ExitLoopTool,
  FunctionTool,
  LlmAgent,
  LoopAgent,
  node,
  ParallelAgent,
  SequentialAgent,
  Workflow,
} from '@google/adk';
import { setTimeout } from 'node:timers/promises';
import { GoogleAdkAdapter } from 'nestjs-agui/google-adk';
import type { ModelReply, ModelRequest } from 'nestjs-agui/testing';
import { z } from 'zod';
import { modelAt } from '../contract/fixtures/google-adk.js';
import { userMessage } from '../support/app.js';
import { call, expectRestartAfterOverflow, shown, stage, UNKNOWN, type Scene } from './scenes.js';

/** Holds calls back, so that a `Workflow`'s node is ahead of the thread. */
class SlowPlugin extends BasePlugin {
  override onEventCallback({ event }: any) {
    const hasCall = event.content?.parts?.some((part: any) => part.functionCall);
    return hasCall ? setTimeout(100, undefined) : Promise.resolve(undefined);
  }
}
const { scene, deployOver } = stage(GoogleAdkAdapter, { job: undefined, slow: { plugins: [new SlowPlugin('slow')] } });

/** Also counts its calls in the session state. */
const own = (s: Scene, config: object = {}) =>
  new FunctionTool({
    name: 'own',
    description: 'Works',
    parameters: z.object({ key: z.string() }),
    async execute({ key }, context) {
      const result = await s.work(key);
      context!.state.set('count', context!.state.get<number>('count', 0)! + 1);
      return result;
    },
    ...config,
  });
const llm = (s: Scene, name: string, config: object = {}) =>
  new LlmAgent({
    name,
    model: modelAt(s.provider),
    instruction: `<${name}> count={count?}`,
    tools: [own(s)],
    ...config,
  });

const speakerOf = ({ instructions }: ModelRequest) => /<(\w+)>/.exec(instructions)![1];
const speakers = (s: Scene) => s.provider.requests.map(speakerOf).join(' ');
const lastCount = (s: Scene) => /count=(\d*)/.exec(s.provider.requests.at(-1)!.instructions)![1];
/** Each agent gives these replies to its requests in turn, a repeated request included. */
function script(s: Scene, replies: Record<string, (ModelReply | string | (() => ModelReply))[]>) {
  s.script = (request) => {
    const reply = replies[speakerOf(request)].shift()!;
    return typeof reply === 'function' ? reply() : reply;
  };
}
const calls = (...made: { name: string; args?: object; id?: string }[]) => ({ calls: made });
const did = (name: string, key: string) => [shown(name, key), `= did ${key}`];

describe('an LLM agent', () => {
  it.concurrent('goes on after crashes in both kinds of tool and in text, with its signatures and state', async () => {
    const s = await scene();
    s.build = () => llm(s, 'main');
    script(s, {
      main: [
        {
          reasoning: { text: 'Hm.', signature: 'first' },
          text: 'On it.',
          ...calls(call('own', 'a'), call('pay', 'b')),
        },
        { reasoning: { text: 'So.', signature: 'second' }, ...calls(call('own', 'c'), call('own', 'd')) },
        () => s.cut({ text: 'Half an answer.' }, 'Half'),
        'Done.',
      ],
    });
    s.during = { b: s.die, c: s.die };
    const { said, thread } = await s.turn();
    const first = ['go', 'Hm.', 'On it.', shown('own', 'a'), shown('pay', 'b'), '= did a', UNKNOWN];
    expect(said).toEqual([...first, 'So.', shown('own', 'c'), shown('own', 'd'), UNKNOWN, '= did d', 'Done.']);
    expect(thread.calls.map(({ status }: any) => status)).toEqual(['done', 'unknown', 'unknown', 'done']);
    expect([s.ran, s.provider.requests.length, lastCount(s)]).toEqual([['a', 'b', 'c', 'd'], 4, '2']);
    const prompt = (await s.nextPrompt()).filter((each) => !/did|unknown/.test(each));
    expect(prompt).toEqual(['go', 'On it.', 'own', 'pay', 'own', 'own', 'Done.', 'more']);
    expect(s.provider.requests.at(-1)!.messages.flatMap((each: any) => each.signatures ?? [])).toHaveLength(2);
    expect(lastCount(s)).toBe('2');
  });

  it.concurrent('passes each result through its callbacks once, also the one that a new attempt gives', async () => {
    const s = await scene();
    const afterToolCallback = ({ response }: any) => ({
      result: `checked ${response.error ? 'error' : (response.result ?? response)}`,
    });
    s.build = () => llm(s, 'main', { afterToolCallback });
    script(s, { main: [calls(call('own', 'a'), call('pay', 'b')), 'Done.'] });
    s.during.b = s.die;
    await s.turn();
    const results = s.provider.requests.at(-1)!.results.map(({ text }) => text);
    expect(results).toEqual([
      expect.stringMatching(/^\W*(result\W*)?checked did a/),
      expect.stringMatching(/checked error/),
    ]);
  });

  it.concurrent('still pauses beside the lost call, and runs each approved tool once', async () => {
    const s = await scene();
    s.build = () => llm(s, 'main', { tools: [own(s), own(s, { name: 'wire', requireConfirmation: true })] });
    const asked = [call('refund', 'r'), { ...call('pick', 'p'), id: 'p' }, call('wire', 'w'), call('own', 'o')];
    script(s, { main: [calls(...asked), 'Done.'] });
    s.during = { o: s.die, w: s.die };
    const tools = [{ name: 'pick', description: 'Picks', parameters: {} }];
    const { thread } = await s.turn({ messages: [userMessage('go')], tools });
    expect(thread.interrupts).toHaveLength(2);
    const { said } = await s.turn({
      messages: [{ id: 'picked', role: 'tool', toolCallId: 'p', content: 'red' }],
      resume: thread.interrupts.map(({ id }: any) => ({
        interruptId: id,
        status: 'resolved',
        payload: { approved: true },
      })),
    });
    expect(said.slice(5).sort()).toEqual([UNKNOWN, UNKNOWN, '= did r', '= red', 'Done.']);
    expect([s.ran, s.provider.requests.length]).toEqual([['o', 'r', 'w'], 2]);
    expect((await s.nextPrompt()).slice(-2)).toEqual(['Done.', 'more']);
  });

  it.concurrent('goes on with the agent that it transferred to, also in the next turn', async () => {
    const s = await scene();
    s.build = () => llm(s, 'main', { subAgents: [llm(s, 'expert')] });
    script(s, {
      main: [calls({ name: 'transfer_to_agent', args: { agentName: 'expert' } })],
      expert: [() => s.cut({ text: 'Half.' }, 'Half'), calls(call('own', 'a')), 'Done.'],
    });
    s.during.a = s.die;
    const { said } = await s.turn();
    expect(said.slice(2)).toEqual(['= Transfer queued', shown('own', 'a'), UNKNOWN, 'Done.']);
    await s.nextPrompt();
    expect([s.ran, speakers(s)]).toEqual([['a'], 'main expert expert expert expert']);
  });

  it.concurrent('ends a lost subagent as unknown, and keeps what its tools did', async () => {
    const s = await scene();
    s.build = () => llm(s, 'main', { tools: [new AgentTool({ agent: llm(s, 'helper') })] });
    script(s, {
      main: [calls({ name: 'helper', args: { request: 'task' } }), 'Done.'],
      helper: [calls(call('own', 'a')), calls(call('own', 'b'))],
    });
    s.during.b = s.die;
    const { said } = await s.turn();
    const inner = [...did('own', 'a'), shown('own', 'b'), UNKNOWN];
    expect(said.sort()).toEqual(['go', 'helper({"request":"task"})', ...inner, UNKNOWN, 'Done.'].sort());
    expect([s.ran, speakers(s)]).toEqual([['a', 'b'], 'main helper helper main']);
    expect((await s.nextPrompt()).slice(-2)).toEqual(['Done.', 'more']);
  });

  it.concurrent('starts again with less history after an overflow, and goes on from there after a crash', async () => {
    const s = await scene();
    s.build = () => llm(s, 'main');
    await expectRestartAfterOverflow(s);
  });

  it.concurrent("takes back a lost subagent's text, which its callback has not seen whole", async () => {
    const s = await scene();
    const helper = () => new AgentTool({ agent: llm(s, 'helper', { afterModelCallback: () => undefined }) });
    s.build = () =>
      new ParallelAgent({ name: 'both', subAgents: [llm(s, 'main', { tools: [helper()] }), llm(s, 'side')] });
    script(s, {
      main: [calls({ name: 'helper', args: { request: 'task' } }), 'Done.'],
      helper: [() => s.cut({ text: 'A secret.' }, 'secret', 'Beside.')],
      side: [calls(call('own', 'a')), 'Beside.'],
    });
    s.during.a = () => s.shows('secret');
    const { said } = await s.turn();
    expect(said.sort()).toEqual(
      ['go', 'helper({"request":"task"})', UNKNOWN, ...did('own', 'a'), 'Beside.', 'Done.'].sort(),
    );
  });

  it.concurrent("runs a subagent's approved tool once", async () => {
    const s = await scene();
    const helper = () => llm(s, 'helper', { tools: [own(s, { requireConfirmation: true })] });
    s.build = () => llm(s, 'main', { tools: [new AgentTool({ agent: helper() }), own(s)] });
    script(s, {
      main: [calls({ name: 'helper', args: { request: 'task' } }, call('own', 'beside')), 'Done.'],
      helper: [calls(call('own', 'wire'))],
    });
    s.during = { beside: s.die, wire: s.die };
    await s.turn();
    const { said } = await s.answer({ approved: true });
    expect(said.filter((each) => !each.includes('(')).sort()).toEqual([UNKNOWN, UNKNOWN, UNKNOWN, 'Done.', 'go']);
    expect([s.ran, speakers(s)]).toEqual([['beside', 'wire'], 'main helper main']);
  });

  it('hands over on a deploy once its tool has ended', async () => {
    const {
      said,
      ranBefore,
      scene: s,
    } = await deployOver('a', (s) => {
      s.build = () => llm(s, 'main');
      script(s, { main: [calls(call('own', 'a')), calls(call('own', 'b')), 'Done.'] });
    });
    expect(said).toEqual(['go', ...did('own', 'a'), ...did('own', 'b'), 'Done.']);
    expect([ranBefore, s.ran, lastCount(s)]).toEqual([['a'], ['a', 'b'], '2']);
  });
});

describe('agents that run others', () => {
  it.concurrent('go on in a sequence without the finished steps or their callbacks', async () => {
    const s = await scene();
    const afterAgentCallback = () => void s.ran.push('callback');
    const instruction = '<last> count={count?} {draft}';
    s.build = () =>
      new SequentialAgent({
        name: 'all',
        subAgents: [llm(s, 'first', { outputKey: 'draft', afterAgentCallback }), llm(s, 'last', { instruction })],
      });
    script(s, { first: [calls(call('own', 'a')), 'A draft.'], last: [calls(call('pay', 'b')), 'Done.'] });
    s.during.b = s.die;
    const { said } = await s.turn();
    expect(said).toEqual(['go', ...did('own', 'a'), 'A draft.', shown('pay', 'b'), UNKNOWN, 'Done.']);
    expect([s.ran, speakers(s)]).toEqual([['a', 'callback', 'b'], 'first first last last']);
    expect(s.provider.requests.at(-1)!.instructions).toContain('count=1 A draft.');
  });

  it.concurrent('keep count of the rounds of a loop, and leave one that has exited', async () => {
    const s = await scene();
    s.build = () =>
      new SequentialAgent({
        name: 'all',
        subAgents: [
          new LoopAgent({ name: 'thrice', maxIterations: 3, subAgents: [llm(s, 'a')] }),
          new LoopAgent({ name: 'until', subAgents: [llm(s, 'b', { tools: [own(s), new ExitLoopTool()] })] }),
        ],
      });
    script(s, {
      a: ['One.', calls(call('own', 'x')), 'Two.', 'Three.'],
      b: ['Again.', calls({ name: 'exit_loop' }, call('own', 'y'))],
    });
    s.during = { x: s.die, y: s.die };
    const { said } = await s.turn();
    expect(said.filter((each) => each.endsWith('.'))).toEqual(['One.', 'Two.', 'Three.', 'Again.']);
    expect([s.ran, speakers(s)]).toEqual([['x', 'y'], 'a a a a b b']);
  });

  it.concurrent('do not run a finished branch again, and replace the text of the one in flight', async () => {
    const s = await scene();
    s.build = () => new ParallelAgent({ name: 'both', subAgents: [llm(s, 'quick'), llm(s, 'slow')] });
    script(s, {
      quick: [calls(call('own', 'a')), 'Quick.'],
      slow: [() => s.cut({ text: 'Half an answer.' }, 'Half', 'Quick.'), 'Slow.'],
    });
    s.during.a = () => s.shows('Half');
    expect((await s.turn()).said).toEqual(['go', ...did('own', 'a'), 'Quick.', 'Slow.']);
    expect([s.ran, s.provider.requests.length]).toEqual([['a'], 4]);
  });

  it.concurrent("start a class of the app's again, without its agents' finished calls", async () => {
    const s = await scene();
    class Custom extends BaseAgent {
      async *runAsyncImpl(context: any) {
        yield createEvent({ author: 'custom', content: { role: 'model', parts: [{ text: 'Starting.' }] } });
        for (const agent of this.subAgents) yield* agent.runAsync(context);
      }
      async *runLiveImpl() {}
    }
    s.build = () => new Custom({ name: 'custom', subAgents: [llm(s, 'first'), llm(s, 'last')] });
    script(s, { first: [calls(call('own', 'a')), 'First.'], last: [calls(call('own', 'b')), 'Done.'] });
    s.during.b = s.die;
    const { said } = await s.turn();
    expect(said.sort()).toEqual(
      ['go', 'Starting.', ...did('own', 'a'), 'First.', shown('own', 'b'), UNKNOWN, 'Done.'].sort(),
    );
    expect([s.ran, speakers(s)]).toEqual([['a', 'b'], 'first first last last']);
  });

  it.concurrent.each(['job', 'slow'])('run only the node in flight of a Workflow again: %s', async (agent) => {
    const s = await scene(agent);
    const ended: unknown[] = [];
    s.build = () => {
      const pick = node(async () => createEvent({ route: 'left', output: await s.work('pick') }), { name: 'pick' });
      const quiet = node(() => s.work('quiet').then(() => undefined), { name: 'quiet' });
      const [left, right] = [llm(s, 'left'), llm(s, 'right')];
      const end = node((_: unknown, input: unknown) => (ended.push(input), s.work('end')), { name: 'end' });
      return new Workflow({
        name: 'flow',
        edges: [
          ['START', quiet, pick, { left, right }],
          [left, end],
        ],
      });
    };
    script(s, { left: [calls(call('own', 'a')), 'Left.'] });
    s.during = { a: s.die, end: s.die };
    const { said } = await s.turn();
    expect(said).toEqual(['go', shown('own', 'a'), UNKNOWN, 'Left.']);
    expect([s.ran, speakers(s)]).toEqual([['quiet', 'pick', 'a', 'end', 'end'], 'left left']);
    expect(ended).toEqual(['Left.', 'Left.']);
  });
});
