import { inspect } from 'node:util';
import { EventType } from '@ag-ui/core';
import { jest } from '@jest/globals';
import { Logger } from '@nestjs/common';
import { handoff, OpenAIProvider, setTraceProcessors, setTracingDisabled, type Model } from '@openai/agents';
import { removeAllTools } from '@openai/agents-core/extensions';
import { AguiService } from 'nestjs-agui';
import { MISSING_RESULTS } from 'nestjs-agui/adapter';
import { z } from 'zod';
import { approve, call, png, until } from '../../libs/testing/src/contract/case.js';
import { Chat } from '../../libs/testing/src/contract/chat.js';
import { agent, app, delegate, frontend, keyTool, last, play, provider, ran } from './fixtures/openai-agents-app.js';

// What the contract suite does not cover, because only this SDK has it.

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
      MISSING_RESULTS.not_run,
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

test.each([
  ['the limit of turns', { text: 'Looking.', calls: [call('lookup', 'x')] }],
  ['a refusal', { text: 'No.', finish: 'refusal' as const }],
])("an error handler's answer to %s is a message of its own", async (_what, reply) => {
  const chat = play(agent('a', { tools: [keyTool('lookup')] }), [reply], 'handled');
  expect((await chat.say('Go')).finished().result).toBeUndefined();
  const said = chat.client.messages.flatMap(({ role, content }) => (role === 'assistant' ? content : []));
  expect(said).toEqual([reply.text, 'Ask a colleague.']);
});

test("a tool's image reaches the model, and clients get a label", async () => {
  const execute = () => ({ type: 'image', image: `data:image/png;base64,${png}` });
  const chat = play(agent('a', { tools: [keyTool('plot', { execute })] }), [{ calls: [call('plot', 'x')] }, 'Done']);
  const run = await chat.say('Go');
  expect([run.resultOf(run.call('plot').id), JSON.stringify(last().body).includes(png)]).toEqual(['[image]', true]);
});

test('a model that takes too long gives `agent_timeout`, and one that is retried answers once', async () => {
  const slow = play(agent('a', { modelSettings: { timeoutMs: 20 } }), [{ text: 'Half', end: 'hang' }]);
  expect((await slow.say('Go')).error.code).toBe('agent_timeout');
  const retry = { maxRetries: 1, policy: () => true, backoff: { initialDelayMs: 1 } };
  const retried = play(agent('a', { modelSettings: { retry } }), [{ error: { kind: 'overloaded' } }, 'Done']);
  expect((await retried.say('Go')).text).toBe('Done');
});

test('structured output is the result, and usage names the model and its details', async () => {
  const usage = { input: 10, output: 8, cached: 4, reasoning: 3 };
  const chat = play(agent('a', { model: 'mock', outputType: z.object({ n: z.number() }) }), [
    { text: '{"n":1}', usage },
  ]);
  expect((await chat.say('Go')).finished()).toMatchObject({
    result: { n: 1 },
    usage: [
      {
        provider: 'openai',
        model: 'mock',
        inputTokens: 10,
        outputTokens: 8,
        totalTokens: 18,
        cachedInputTokens: 4,
        reasoningTokens: 3,
      },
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

test.each([false, true])(
  'the log says that a tool failed, though the SDK discards why (approval: %s)',
  async (needsApproval) => {
    const logged = jest.spyOn(Logger.prototype, 'error');
    const broken = keyTool('broken', { needsApproval, execute: () => Promise.reject(new Error('Broken.')) });
    const chat = play(agent('a', { tools: [broken] }), [{ calls: [call('broken', 'x')] }, 'Sorry']);
    const run = await chat.say('Go');
    if (needsApproval) await chat.answer(run.interrupts, approve);
    const lines = logged.mock.calls.map((args) => inspect(args));
    logged.mockRestore();
    expect(lines).toEqual([expect.stringContaining('give the tool an errorFunction')]);
  },
);

test("another agent on the thread gets the messages, not this one's items", async () => {
  const first = play(agent('a'), [{ reasoning: { text: 'Hm.', signature: 'sig-a' }, text: 'One' }, 'Two']);
  await first.say('Hi');
  const second = new Chat(() => app.url, 'assistant', 'alice', {});
  second.client.threadId = first.client.threadId;
  await second.say('More');
  expect(last().messages).toMatchObject([{ text: 'Hi' }, { text: 'One', signatures: [] }, { text: 'More' }]);
});

test('a document URL, which the SDK refuses on Chat Completions, fails only its own turn', async () => {
  const model = await new OpenAIProvider({ apiKey: 'none', baseURL: provider.url, useResponses: false }).getModel('m');
  const chat = play(agent('a', { model }), ['Fine']);
  const refused = await chat.say([{ type: 'document', source: { type: 'url', value: `${provider.origin}/a.pdf` } }]);
  expect(refused.events.at(-1)?.type).toBe(EventType.RUN_ERROR);
  expect((await chat.say('Never mind')).text).toBe('Fine');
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
  expect((await play(agent('unused'), ['Hello'], 'assistant').say('Hi')).text).toBe('Hello');
  const chat = play(
    agent('unused'),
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

test('a subagent whose model is a name has each call counted once, under that name if a stop cuts it off', async () => {
  const usage = { input: 100, output: 10 };
  const helper = agent('helper', { model: 'small-model', tools: [keyTool('lookup')] }).asTool({ toolName: 'helper' });
  const chat = play(agent('a', { tools: [helper] }), [
    { calls: [delegate('helper')], usage },
    { calls: [call('lookup', 'a')], usage },
    { text: 'So far', end: 'hang' },
  ]);
  const from = new Date();
  const running = chat.say('Hi '.repeat(4000));
  await until(() => chat.latest.mentions('far'), 'the text arrives');
  await chat.stop();
  await running;
  const rows = await app.nest.get(AguiService).usage({ from, model: 'small-model' });
  expect(rows[0].totalTokens - rows[0].estimatedTokens).toBe(110);
  // Its own short prompt, and not the long one of its parent.
  expect(rows[0].estimatedTokens).toBe(56);
  const [all] = await app.nest.get(AguiService).usage({ from });
  expect([all.totalTokens - all.estimatedTokens, all.estimatedTokens]).toEqual([220, rows[0].estimatedTokens]);
});
