import { EventType } from '@ag-ui/core';
import {
  Agent,
  handoff,
  OpenAIProvider,
  setDefaultModelProvider,
  setTraceProcessors,
  setTracingDisabled,
  tool,
  ToolGuardrailFunctionOutputFactory,
  type AgentConfiguration,
  type Model,
} from '@openai/agents';
import { removeAllTools } from '@openai/agents-core/extensions';
import { AguiAgent, MISSING_RESULTS, type AguiRun } from 'nestjs-agui';
import { MockProvider, type ModelReply } from 'nestjs-agui/testing';
import { z } from 'zod';
import { AssistantAgent, HelpdeskAgent } from '../../../examples/docs/openai-agent.js';
import { startApp } from '../../../test/support/app.js';
import { approve, call, until } from '../../testing/src/contract/case.js';
import { Chat } from '../../testing/src/contract/chat.js';
import { OpenAiAgentsAdapter } from './index.js';

// What the contract suite does not cover, because only this SDK has it.

let root: Agent<any, any>;

@AguiAgent({
  name: 'sdk',
  adapter: OpenAiAgentsAdapter,
  options: { maxTurns: 3, context: (run: AguiRun) => ({ secret: `key-of-${run.user.id}` }) },
})
class SdkAgent {
  create() {
    return root;
  }
}

@AguiAgent({ name: 'traced', adapter: OpenAiAgentsAdapter, options: { tracingDisabled: false } })
class TracedAgent {
  create() {
    return root;
  }
}

let provider: MockProvider;
let app: Awaited<ReturnType<typeof startApp>>;
let ran: string[];
const kept: unknown[] = [];

beforeAll(async () => {
  provider = await MockProvider.start(() => '');
  setTraceProcessors([]);
  setDefaultModelProvider(new OpenAIProvider({ apiKey: 'none', baseURL: provider.url }));
  app = await startApp({
    providers: [SdkAgent, TracedAgent, AssistantAgent, HelpdeskAgent],
    options: { clientTools: { enabled: true } },
  });
  const stream = OpenAiAgentsAdapter.prototype.stream;
  OpenAiAgentsAdapter.prototype.stream = function (sdkAgent, context) {
    const keep = context.keep.bind(context);
    context.keep = (items) => (kept.push(items), keep(items));
    return stream.call(this, sdkAgent, context);
  };
}, 120_000);
afterAll(async () => {
  await app.close();
  await provider.close();
});
beforeEach(() => void (ran = []));
afterEach(() => expect(provider.requests.splice(0).flatMap(({ refusal }) => refusal ?? [])).toEqual([]));

const agent = (name: string, config: Partial<AgentConfiguration<any, any>> = {}) =>
  new Agent({ name, instructions: name, ...config });
const keyTool = (name: string, extra = {}) =>
  tool({
    name,
    description: name,
    parameters: z.object({ key: z.string() }),
    execute: ({ key }) => (ran.push(`${name}:${key}`), `did ${key}`),
    ...extra,
  });
const wire = (extra = {}) => keyTool('wire', { needsApproval: true, ...extra });
const delegate = (name: string) => ({ name, args: { input: 'Go' } });
const last = () => provider.requests.at(-1)!;
const frontend = (name: string) => ({
  tools: [{ name, description: 'frontend', parameters: { type: 'object', properties: {} } }],
});

function play(sdkAgent: Agent<any, any>, replies: (ModelReply | string)[], name = 'sdk') {
  root = sdkAgent;
  provider.script = () => replies.shift()!;
  return new Chat(() => app.url, name, 'alice', {});
}

describe('handoffs', () => {
  const transfer = { calls: [{ name: 'transfer_to_b' }] };

  test('the next turn starts with the last agent, but a regenerated first turn does not', async () => {
    const chat = play(agent('a', { handoffs: [agent('b')] }), [transfer, 'One', 'Two', 'Three']);
    await chat.say('Hi');
    await chat.say('More');
    chat.client.setMessages(chat.client.messages.slice(0, 1));
    await chat.run();
    expect(provider.requests.map(({ instructions }) => instructions)).toEqual(['a', 'b', 'b', 'a']);
  });

  test('a disabled handoff returns the conversation to the first agent', async () => {
    let enabled = true;
    const chat = play(agent('a', { handoffs: [handoff(agent('b'), { isEnabled: () => enabled })] }), [
      transfer,
      'One',
      'Two',
    ]);
    await chat.say('Hi');
    enabled = false;
    await chat.say('More');
    expect(last().instructions).toBe('a');
  });

  test("the first agent's input guardrail still guards later turns", async () => {
    const execute = async ({ input }: { input: unknown }) => ({
      tripwireTriggered: JSON.stringify(input).includes('forbidden'),
      outputInfo: 0,
    });
    const chat = play(
      agent('a', { handoffs: [agent('b')], inputGuardrails: [{ name: 'g', runInParallel: false, execute }] }),
      [transfer, 'One'],
    );
    await chat.say('Hi');
    expect((await chat.say('forbidden')).events.at(-1)).toMatchObject({ type: 'RUN_ERROR', code: 'guardrail' });
  });

  test('a second handoff and an input filter leave every call with a result', async () => {
    const handoffs = [handoff(agent('b'), { inputFilter: removeAllTools }), agent('c')];
    const calls = [call('lookup', 'x'), { name: 'transfer_to_b' }, { name: 'transfer_to_c' }];
    const chat = play(agent('a', { handoffs, tools: [keyTool('lookup')] }), [{ calls }, 'One', 'Two']);
    const run = await chat.say('Hi');
    expect(run.calls.map(({ id }) => run.resultOf(id))).toEqual([
      'did x',
      '{"assistant":"b"}',
      MISSING_RESULTS.notAnswered,
    ]);
    expect(last().results).toEqual([]);
    expect((await chat.say('More')).text).toBe('Two');
  });

  test('a frontend call beside a handoff pauses, and the target continues', async () => {
    const chat = play(agent('a', { handoffs: [agent('b')] }), [
      { calls: [{ name: 'pick-one' }, ...transfer.calls] },
      'Done',
    ]);
    const [id] = (await chat.say('Hi', frontend('pick-one'))).pendingToolCallIds;
    chat.addResult(id, 'this');
    expect((await chat.run()).text).toBe('Done');
    expect(last().instructions).toBe('b');
  });
});

describe('approvals', () => {
  test("an edit passes through the tool's guardrails, and the agent's listeners hear the call", async () => {
    const guardrail = {
      name: 'g',
      run: async ({ toolCall }: any) => (ran.push(toolCall.arguments), ToolGuardrailFunctionOutputFactory.allow()),
    };
    const main = agent('a', { tools: [wire({ inputGuardrails: [guardrail] })] });
    main.on('agent_start', () => ran.push('start'));
    main.on('agent_tool_end', () => ran.push('end'));
    const chat = play(main, [{ calls: [call('wire', 'a')] }, 'Sent']);
    await chat.answer((await chat.say('Pay')).interrupts, { approved: true, editedArgs: { key: 'b' } });
    expect(ran).toEqual(['start', '{"key":"b"}', 'wire:b', 'end', 'start']);
  });

  test('nobody is asked to approve broken arguments', async () => {
    const chat = play(agent('a', { tools: [wire({ needsApproval: async () => true })] }), [
      { calls: [{ name: 'wire', args: '[1]' }] },
    ]);
    const run = await chat.say('Pay');
    // The SDK sends the broken call back within its run, which this provider refuses.
    expect(provider.requests.pop()?.results).toHaveLength(1);
    expect(run.of(EventType.RUN_FINISHED)).toEqual([]);
    expect(run.resultOf(run.call('wire').id)).toBeDefined();
    expect(ran).toEqual([]);
  });

  test('two levels down: a denial, then a second pause, and the run context is never stored', async () => {
    const inner = agent('inner', { tools: [wire()] });
    const middle = agent('middle', { tools: [inner.asTool({})] });
    const chat = play(agent('a', { tools: [middle.asTool({})] }), [
      { calls: [delegate('middle')] },
      { calls: [delegate('inner')] },
      { calls: [call('wire', 'a')] },
      { calls: [call('wire', 'b')] },
      'Inner done',
      'Middle done',
      'All done',
    ]);
    const first = await chat.say('Pay');
    const [outer, nested] = first.of(EventType.SUBAGENT_STARTED);
    expect(nested).toMatchObject({ name: 'inner', parentSubagentRunId: outer.subagentRunId });
    const second = await chat.answer(first.interrupts, { approved: false, reason: 'Too much' });
    expect(last().results[0].text).toContain('Too much');
    const stored = JSON.stringify(kept);
    expect(stored).toContain('agui_paused_call');
    expect(stored).not.toContain('key-of-');
    expect((await chat.answer(second.interrupts, approve)).text).toBe('All done');
    expect(ran).toEqual(['wire:b']);
  });

  test('one step pauses for a nested approval, its own and the frontend, and a message sent meanwhile follows', async () => {
    const inner = agent('inner', { tools: [wire()] });
    const chat = play(agent('a', { tools: [inner.asTool({}), wire()] }), [
      { calls: [delegate('inner'), call('wire', 'top'), { name: 'pick' }] },
      { calls: [call('wire', 'nested')] },
      'Inner done',
      'All done',
      'Welcome',
    ]);
    const paused = await chat.say('Pay', frontend('pick'));
    chat.addResult(paused.call('pick').id, 'picked');
    chat.client.pendingInterrupts = [];
    const again = await chat.say('Hurry');
    expect((await chat.answer(again.interrupts, approve, approve)).text).toBe('All done');
    expect(last().text).toBe('Hurry');
    expect((await chat.say('Thanks')).text).toBe('Welcome');
    expect(ran.toSorted()).toEqual(['wire:nested', 'wire:top']);
  });

  test('a nested tool does not run again when the parent model fails and the resume is repeated', async () => {
    const chat = play(agent('a', { tools: [agent('inner', { tools: [wire()] }).asTool({})] }), [
      { calls: [delegate('inner')] },
      { calls: [call('wire', 'a')] },
      'Inner done',
      { error: { status: 400, message: 'Down' } },
      'All done',
    ]);
    const { interrupts } = await chat.say('Pay');
    expect((await chat.answer(interrupts, approve)).events.at(-1)?.type).toBe('RUN_ERROR');
    expect((await chat.answer(interrupts, approve)).text).toBe('All done');
    expect(last().results.map(({ text }) => text)).toEqual(['Inner done']);
    expect(ran).toEqual(['wire:a']);
  });

  test('an agent tool that itself needs approval streams after it', async () => {
    const chat = play(agent('a', { tools: [agent('inner').asTool({ needsApproval: true })] }), [
      { calls: [delegate('inner')] },
      'Inner done',
      'All done',
    ]);
    const run = await chat.answer((await chat.say('Go')).interrupts, approve);
    expect(run.textOf(run.of(EventType.SUBAGENT_STARTED)[0].subagentRunId)).toBe('Inner done');
    expect([run.text, last().results[0].text]).toEqual(['All done', 'Inner done']);
  });
});

describe('subagents', () => {
  test('two users on one agent tool, with one call id, each see their own', async () => {
    const first = play(agent('a', { tools: [agent('inner').asTool({})] }), []);
    const second = new Chat(() => app.url, 'sdk', 'bob', {});
    provider.script = async ({ instructions, text, results }) => {
      if (instructions === 'a')
        return results.length ? 'Done' : { calls: [{ id: 'same', name: 'inner', args: { input: text } }] };
      await until(() => provider.requests.length >= 4, 'both subagents run');
      return { text: `Only for ${text}`, delayMs: 2 };
    };
    const runs = await Promise.all([first.say('alice'), second.say('bob')]);
    expect(runs.map((run) => run.textOf('subagent-same'))).toEqual(['Only for alice', 'Only for bob']);
  });

  test('a subagent whose model fails ends as an error, and the run goes on', async () => {
    const chat = play(agent('a', { tools: [agent('inner').asTool({})] }), [
      { calls: [delegate('inner')] },
      { text: 'Half', end: 'cut' },
      'Sorry',
    ]);
    const run = await chat.say('Go');
    expect([run.of(EventType.SUBAGENT_ERROR).length, run.text]).toEqual([1, 'Sorry']);
  });

  test("a stop closes the subagent's connection", async () => {
    const chat = play(agent('a', { tools: [agent('inner').asTool({})] }), [
      { calls: [delegate('inner')] },
      { text: 'Half', end: 'hang' },
    ]);
    const running = chat.say('Go');
    await until(() => chat.latest.mentions('Half'), 'the subagent speaks');
    await chat.stop();
    (await running).finished('cancelled');
    await until(() => last().aborted, 'the connection closes');
  });
});

test('a frontend tool cannot shadow a tool of the agent', async () => {
  const chat = play(agent('a', { tools: [keyTool('lookup')] }), [{ calls: [call('lookup', 'x')] }, 'Done']);
  expect((await chat.say('Go', frontend('lookup'))).pendingToolCallIds).toEqual([]);
  expect(ran).toEqual(['lookup:x']);
});

test('a large result is sent once, and a stop keeps the results that came before it', async () => {
  const large = 'x'.repeat(34_000);
  const tools = [keyTool('quick', { execute: () => large }), keyTool('slow', { execute: () => new Promise(() => {}) })];
  const chat = play(agent('a', { tools }), [{ calls: [call('quick', 'a'), call('slow', 'b')] }]);
  const running = chat.say('Go');
  await until(() => chat.latest.mentions(large), 'the quick tool ends');
  await chat.stop();
  expect(JSON.stringify((await running).events).split(large)).toHaveLength(2);
});

test('the limit of turns has its own code, but a pause on the last turn is a pause', async () => {
  const lookup = { calls: [call('lookup', 'x')] };
  const main = agent('a', { tools: [keyTool('lookup')] });
  expect((await play(main, [lookup, lookup, lookup]).say('Go')).events.at(-1)).toMatchObject({
    type: 'RUN_ERROR',
    code: 'max_turns',
  });
  const run = await play(main, [lookup, lookup, { calls: [{ name: 'pick' }] }]).say('Go', frontend('pick'));
  expect(run.pendingToolCallIds).toHaveLength(1);
});

test('structured output is the result, and usage names the model and its details', async () => {
  const usage = { input: 10, output: 8, cached: 4, reasoning: 3 };
  const chat = play(agent('a', { model: 'mock', outputType: z.object({ n: z.number() }) }), [
    { text: '{"n":1}', usage },
  ]);
  expect((await chat.say('Go')).finished()).toMatchObject({
    result: { n: 1 },
    usage: [
      { model: 'mock', inputTokens: 10, outputTokens: 8, totalTokens: 18, cachedInputTokens: 4, reasoningTokens: 3 },
    ],
  });
});

test('a model that streams no deltas still gives reasoning, hosted calls and text', async () => {
  const output = [
    { type: 'reasoning', content: [{ type: 'input_text', text: 'Hm' }] },
    { type: 'hosted_tool_call', id: 'ws_1', name: 'web_search_call', status: 'completed' },
    { type: 'message', role: 'assistant', status: 'completed', content: [{ type: 'output_text', text: 'Found' }] },
  ];
  const model = {
    async *getStreamedResponse() {
      yield {
        type: 'response_done',
        response: { id: 'r', usage: { inputTokens: 0, outputTokens: 0, totalTokens: 0 }, output },
      };
    },
  } as Model;
  const chat = play(agent('a', { model }), []);
  const run = await chat.say('Go');
  expect([chat.client.messages[1].content, run.resultOf(run.call('web_search_call').id), run.text]).toEqual([
    'Hm',
    'completed',
    'Found',
  ]);
});

test('nothing is traced unless the app asks', async () => {
  const traced: unknown[] = [];
  const note = async (what?: unknown) => void traced.push(what);
  setTraceProcessors([
    {
      onTraceStart: note,
      onTraceEnd: note,
      onSpanStart: note,
      onSpanEnd: note,
      shutdown: async () => {},
      forceFlush: async () => {},
    },
  ]);
  setTracingDisabled(false);
  const main = agent('a', { tools: [agent('inner').asTool({})] });
  await play(main, [{ calls: [delegate('inner')] }, 'Inner', 'Done']).say('Go');
  expect(traced).toEqual([]);
  await play(main, ['Done'], 'traced').say('Go');
  expect(traced).not.toEqual([]);
});

test("the manual's agents work", async () => {
  expect((await play(root, ['Hello'], 'assistant').say('Hi')).text).toBe('Hello');
  const chat = play(
    root,
    [
      { calls: [{ name: 'transfer_to_accounts' }] },
      { calls: [{ name: 'close_account', args: { reason: 'moving' } }] },
      'Closed',
    ],
    'helpdesk',
  );
  await chat.answer((await chat.say('Close it')).interrupts, approve);
  expect(last().results.at(-1)?.text).toBe('Closed the account of token-of-alice: moving');
});
