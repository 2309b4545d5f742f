import { EventType } from '@ag-ui/core';
import {
  AgentTool,
  BaseAgent,
  BasePlugin,
  createEvent,
  EXIT_LOOP,
  LongRunningFunctionTool,
  LoopAgent,
  node,
  ParallelAgent,
  RequestInput,
  SequentialAgent,
  Workflow,
  type InvocationContext,
} from '@google/adk';
import { NotFoundException } from '@nestjs/common';
import { z } from 'zod';
import { approve, call, transcript } from '../../libs/testing/src/contract/case.js';
import { adkBench } from './fixtures/google-adk-bench.js';
import { stepsOf } from './fixtures/workbench.js';

const { bench, llm, own, script, speakers } = adkBench();

describe('workflow agents', () => {
  test('the agents of a sequence are steps, and their messages carry their names', async () => {
    script();
    const chat = bench.chat(new SequentialAgent({ name: 'all', subAgents: [llm('a'), llm('b')] }));
    expect(stepsOf(await chat.say('Go'))).toEqual(['+a', '-a', '+b', '-b']);
    expect(chat.client.messages.slice(1)).toMatchObject([
      { name: 'a', content: 'a;' },
      { name: 'b', content: 'b;' },
    ]);
  });

  test('parallel agents overlap without mixing their text', async () => {
    script({ a: [{ text: 'one two three', delayMs: 2 }], b: [{ text: 'four five six', delayMs: 2 }] });
    const chat = bench.chat(new ParallelAgent({ name: 'all', subAgents: [llm('a'), llm('b')] }));
    const run = await chat.say('Go');
    expect(stepsOf(run).slice(0, 2)).toEqual(['+a', '+b']);
    expect(chat.client.messages.map(({ content }) => content)).toEqual(
      expect.arrayContaining(['four five six', 'one two three']),
    );
    expect(run.tokens).toEqual([20, 10]);
  });

  test('a loop repeats its steps until exit_loop, with no model call after it', async () => {
    script({ b: ['Again.', { calls: [{ name: 'exit_loop' }] }] });
    const run = await bench
      .chat(new LoopAgent({ name: 'all', subAgents: [llm('a'), llm('b', { tools: [EXIT_LOOP] })] }))
      .say('Go');
    expect(speakers()).toEqual(['a', 'b', 'a', 'b']);
    expect(stepsOf(run)).toHaveLength(8);
  });

  test.each([
    ["the module's approval", 'refund', 'refund:x:token-of-alice'],
    ["ADK's confirmation", 'wire', 'wire:x'],
  ])('a sequence stops at %s and goes on from there', async (_, tool, logged) => {
    script({ b: [{ calls: [call(tool, 'x')] }] });
    const b = llm('b', { tools: [own('wire', { requireConfirmation: true })] });
    const chat = bench.chat(new SequentialAgent({ name: 'all', subAgents: [llm('a'), b, llm('c')] }));
    const { interrupts } = await chat.say('Go');
    expect(speakers()).toEqual(['a', 'b']);
    expect(stepsOf(await chat.answer(interrupts, approve))).toEqual(['+b', '-b', '+c', '-c']);
    expect(bench.tools.executions).toEqual([logged]);
    await chat.say('Again');
    expect(speakers()).toEqual(['a', 'b', 'b', 'c', 'a', 'b', 'c']);
  });

  test('a pause in a later round of a loop finishes that round first', async () => {
    script({ b: ['b;', { calls: [call('refund', 'x')] }], c: ['c;', { calls: [{ name: 'exit_loop' }] }] });
    const chat = bench.chat(
      new LoopAgent({ name: 'all', subAgents: [llm('a'), llm('b'), llm('c', { tools: [EXIT_LOOP] })] }),
    );
    await chat.answer((await chat.say('Go')).interrupts, approve);
    expect(speakers()).toEqual(['a', 'b', 'c', 'a', 'b', 'b', 'c']);
  });

  test('a pause in one parallel branch lets the other finish, once, and holds back what follows', async () => {
    script({ a: [{ calls: [call('locate', 'me')] }], b: [{ text: 'slow and steady', delayMs: 5 }] });
    const both = new ParallelAgent({ name: 'both', subAgents: [llm('a'), llm('b')] });
    const chat = bench.chat(new SequentialAgent({ name: 'all', subAgents: [both, llm('c')] }));
    const paused = await chat.say('Go');
    expect(paused.text).toBe('slow and steady');
    chat.addResult(paused.call('locate').id, 'Ghent');
    expect((await chat.run()).text).toBe('a;c;');
    expect(bench.provider.requests[2].results).toMatchObject([{ name: 'locate' }]);
  });

  test('a pause after a transfer to a sequence resumes inside the sequence', async () => {
    script({
      main: [{ calls: [{ name: 'transfer_to_agent', args: { agentName: 'all' } }] }],
      a: [{ calls: [call('refund', 'x')] }],
    });
    const chat = bench.chat(
      llm('main', { subAgents: [new SequentialAgent({ name: 'all', subAgents: [llm('a'), llm('b')] })] }),
    );
    await chat.answer((await chat.say('Go')).interrupts, approve);
    expect(speakers()).toEqual(['main', 'a', 'a', 'b']);
  });

  test('an agent class of the app, with private fields, is a step', async () => {
    class Fixed extends BaseAgent {
      #text = 'Fixed.';
      protected async *runAsyncImpl({ invocationId }: InvocationContext) {
        yield createEvent({
          invocationId,
          author: this.name,
          content: { role: 'model', parts: [{ text: this.#text }] },
        });
      }
      protected runLiveImpl = this.runAsyncImpl;
    }
    const run = await bench
      .chat(new SequentialAgent({ name: 'all', subAgents: [new Fixed({ name: 'fixed' })] }))
      .say('Go');
    expect([run.text, stepsOf(run)]).toEqual(['Fixed.', ['+fixed', '-fixed']]);
  });
});

describe('a Workflow', () => {
  const chain = (...nodes: unknown[]) => new Workflow({ name: 'flow', edges: [['START', ...nodes]] as never });

  test("has its nodes as steps, and its last function's output as the result", async () => {
    script();
    const run = await bench
      .chat(
        chain(
          llm('a'),
          node((_, text) => ({ heard: text }), { name: 'wrap' }),
        ),
      )
      .say('Go');
    expect([run.text, stepsOf(run)]).toEqual(['a;', ['+a', '-a', '+wrap', '-wrap']]);
    expect(run.events.at(-1)).toMatchObject({ result: { heard: 'a;' } });
  });

  test('shows the reply of its last agent once', async () => {
    script();
    const run = await bench.chat(chain(llm('a'), llm('b'))).say('Go');
    expect(run.text).toBe('a;b;');
    expect(run.events.at(-1)).not.toHaveProperty('result');
  });

  test('turns RequestInput into an interrupt', async () => {
    script();
    const ask = node(
      () => new RequestInput({ message: 'Which city?', responseSchema: z.object({ city: z.string() }) }),
      { name: 'ask' },
    );
    const chat = bench.chat(chain(llm('a'), ask, llm('b')));
    const { interrupts } = await chat.say('Go');
    expect(interrupts).toMatchObject([{ reason: 'input_required', message: 'Which city?' }]);
    await expect(chat.answer(interrupts, { city: 5 })).rejects.toMatchObject({ status: 400 });
    await chat.answer(interrupts, { city: 'Ghent' });
    expect(speakers()).toEqual(['a', 'b']);
    expect(bench.lastRequest.text).toContain('Ghent');
  });

  test.each(['refund', 'wire'])('resumes the node that waited for the approval of %s', async (tool) => {
    script({ b: [{ calls: [call(tool, 'x')] }] });
    const chat = bench.chat(
      chain(llm('a'), llm('b', { tools: [own('wire', { requireConfirmation: true })] }), llm('c')),
    );
    expect((await chat.answer((await chat.say('Go')).interrupts, approve)).text).toBe('b;c;');
    expect(bench.provider.requests[2].results).toMatchObject([{ text: expect.stringContaining('result for x') }]);
    await chat.say('Again');
    expect(speakers()).toEqual(['a', 'b', 'b', 'c', 'a', 'b', 'c']);
  });

  test('starts again when the user writes instead of answering a frontend call', async () => {
    script({ b: [{ calls: [call('locate', 'me')] }] });
    const chat = bench.chat(chain(llm('a'), llm('b')));
    await chat.say('Go');
    expect((await chat.say('Never mind')).text).toBe('a;b;');
  });

  test('fails the run when a model fails', async () => {
    script({ a: [{ error: { status: 401, message: 'Down.' } }] });
    expect((await bench.chat(chain(llm('a'), llm('b'))).say('Go')).events.at(-1)?.type).toBe(EventType.RUN_ERROR);
    expect(speakers()).toEqual(['a']);
  });
});

describe('an LLM agent', () => {
  test.each([
    ['audio', 'audio/wav'],
    ['video', 'video/mp4'],
  ] as const)('takes %s inline and by URL', async (type, mimeType) => {
    script();
    const url = `${bench.provider.origin}/clip`;
    await bench.chat(llm('a')).say([
      { type: 'text', text: '' },
      { type, source: { type: 'data', mimeType, value: 'AAAA' } },
      { type, source: { type: 'url', mimeType, value: url } },
    ]);
    expect(bench.lastRequest.messages).toMatchObject([
      {
        attachments: [
          { kind: type, url: `data:${mimeType};base64,AAAA` },
          { kind: type, url },
        ],
      },
    ]);
  });

  test('stays with the target of a transfer on the next turn', async () => {
    script({ main: [{ calls: [{ name: 'transfer_to_agent', args: { agentName: 'b' } }] }] });
    const chat = bench.chat(llm('main', { subAgents: [llm('b')] }));
    await chat.say('Go');
    await chat.say('More');
    expect(speakers()).toEqual(['main', 'b', 'b']);
  });

  test('keeps its own tool when a frontend declares the same name', async () => {
    script({ a: [{ calls: [call('locate', 'me')] }] });
    await bench.chat(llm('a', { tools: [own('locate')] })).say('Go');
    expect(bench.tools.executions).toEqual(['locate:me']);
  });

  test('keeps session state per branch', async () => {
    script({ a: ['first', 'second', 'third'] });
    const chat = bench.chat(llm('a', { outputKey: 'said', instruction: '<a> said={said?}.' }));
    await chat.say('Q1');
    await chat.say('Q2');
    chat.client.setMessages(chat.client.messages.slice(0, 3));
    await chat.run();
    expect(bench.provider.requests.map(({ instructions }) => /said=(\w*)/.exec(instructions)![1])).toEqual([
      '',
      'first',
      'first',
    ]);
  });

  test("runs the app's plugins and callbacks once, before a result is shown or kept across a pause", async () => {
    const seen: string[] = [];
    class Audit extends BasePlugin {
      override async afterToolCallback({ tool }: { tool: { name: string } }) {
        return void seen.push(tool.name);
      }
    }
    script({ a: [{ calls: [call('lookup', 'secret'), call('refund', 'x')] }] });
    const agent = llm('a', { tools: [own('lookup')], afterToolCallback: () => ({ result: 'redacted' }) });
    const chat = bench.chat(agent, { plugins: [new Audit('audit')] });
    const paused = await chat.say('Go');
    expect(paused.resultOf(paused.call('lookup').id)).toBe('redacted');
    await chat.answer(paused.interrupts, approve);
    expect(bench.lastRequest.results[0].text).toContain('redacted');
    expect(seen).toEqual(['lookup']);
  });

  test("an agent's beforeToolCallback can refuse an AgentTool", async () => {
    script({ a: [{ calls: [{ name: 'b', args: { request: 'Do it' } }] }] });
    await bench
      .chat(llm('a', { tools: [new AgentTool({ agent: llm('b') })], beforeToolCallback: () => ({ error: 'No.' }) }))
      .say('Go');
    expect(speakers()).toEqual(['a', 'a']);
  });

  test('a failing subagent gives its caller an error result', async () => {
    script({
      a: [{ calls: [{ name: 'b', args: { request: 'Do it' } }] }],
      b: [{ error: { status: 400, message: 'sk-secret' } }],
    });
    const run = await bench.chat(llm('a', { tools: [new AgentTool({ agent: llm('b') })] })).say('Go');
    expect([run.text, run.of(EventType.SUBAGENT_ERROR).length, run.mentions('sk-secret')]).toEqual(['a;', 1, false]);
  });

  test('a subagent with an output schema can pause twice', async () => {
    script({
      a: [{ calls: [{ name: 'b', args: { request: 'Pay' } }] }],
      b: [{ calls: [call('wire', 'x')] }, { calls: [call('wire', 'y')] }, '{"paid":true}'],
    });
    const b = llm('b', {
      tools: [own('wire', { requireConfirmation: true })],
      outputSchema: z.object({ paid: z.boolean() }),
    });
    const chat = bench.chat(llm('a', { tools: [new AgentTool({ agent: b })] }));
    const second = await chat.answer((await chat.say('Go')).interrupts, approve);
    expect((await chat.answer(second.interrupts, approve)).text).toBe('a;');
    expect(bench.tools.executions).toEqual(['wire:x', 'wire:y']);
    expect(bench.lastRequest.results).toMatchObject([{ text: '{"paid":true}' }]);
  });

  test('a tool can ask for confirmation by itself, with a hint', async () => {
    const execute = ({ key }: { key: string }, context: any) =>
      context.toolConfirmation?.confirmed
        ? bench.tools.execute('wire', key)
        : context.requestConfirmation({ hint: 'A large sum' });
    script({ a: [{ calls: [call('wire', 'x')] }] });
    const chat = bench.chat(llm('a', { tools: [own('wire', { execute })] }));
    const { interrupts } = await chat.say('Pay');
    expect(interrupts).toMatchObject([{ reason: 'tool_call', message: 'A large sum' }]);
    await chat.answer(interrupts, approve);
    expect(bench.lastRequest.results).toMatchObject([{ text: '{"result":"wire result for x"}' }]);
  });

  test('a message sent with a confirmation reaches the model after the result', async () => {
    script({ a: [{ calls: [call('wire', 'x')] }] });
    const chat = bench.chat(llm('a', { tools: [own('wire', { requireConfirmation: true })] }));
    const { interrupts } = await chat.say('Pay');
    chat.client.addMessage({ id: 'note', role: 'user', content: 'And note it' });
    await chat.answer(interrupts, approve);
    expect(bench.lastRequest.messages.map(({ role }) => role)).toEqual(['user', 'assistant', 'tool', 'user']);
    await chat.say('Thanks');
    expect(transcript(bench.lastRequest)).toEqual(['user: Pay', 'user: And note it', 'assistant: a;', 'user: Thanks']);
  });

  test('a long-running tool that returns nothing waits for its result from a person', async () => {
    const choose = new LongRunningFunctionTool({ name: 'choose', description: 'Choose', execute: () => null });
    script({ a: [{ calls: [{ name: 'choose' }] }] });
    const chat = bench.chat(llm('a', { tools: [choose] }));
    const paused = await chat.say('Go');
    expect(paused.interrupts).toMatchObject([{ reason: 'input_required', toolCallId: paused.call('choose').id }]);
    expect((await chat.answer(paused.interrupts, 'red')).resultOf(paused.call('choose').id)).toBe('red');
    expect(bench.lastRequest.results).toMatchObject([{ text: '{"result":"red"}' }]);
  });

  test("a 4xx that one of ADK's tools throws is told to the model", async () => {
    const execute = () => Promise.reject(new NotFoundException('No such order'));
    script({ a: [{ calls: [call('lookup', 'x')] }] });
    await bench.chat(llm('a', { tools: [own('lookup', { execute })] })).say('Go');
    expect(bench.lastRequest.results[0].text).toContain('No such order');
  });

  test('arguments that break the schema of one of its tools, and a made-up tool, are told to the model', async () => {
    script({ a: [{ calls: [{ name: 'lookup', args: { key: 5 } }, { name: 'invented' }] }] });
    expect((await bench.chat(llm('a', { tools: [own('lookup')] })).say('Go')).text).toBe('a;');
    expect(bench.lastRequest.results.map(({ text }) => text)).toEqual([
      expect.stringContaining('key'),
      expect.stringContaining('invented'),
    ]);
  });

  test("a model cannot raise one of ADK's own requests, even if the frontend offers it as a tool", async () => {
    const name = 'adk_request_confirmation';
    script({ a: [{ calls: [{ name, args: { originalFunctionCall: { id: 'x', ...call('wire', 'x') } } }] }] });
    const run = await bench.chat(llm('a')).say('Go', { tools: [{ name, description: 'Confirm' }] });
    run.finished();
    expect(bench.lastRequest.results[0].text).toContain('There is no tool');
  });

  test('reports cached and reasoning tokens, and obeys maxLlmCalls', async () => {
    script({ a: [{ calls: [call('lookup', 'x')], usage: { input: 100, output: 30, cached: 60, reasoning: 20 } }] });
    const run = await bench.chat(llm('a', { tools: [own('lookup')] }), { runConfig: { maxLlmCalls: 1 } }).say('Go');
    expect(run.events.at(-1)).toMatchObject({
      type: EventType.RUN_ERROR,
      code: 'max_turns',
      usage: [
        { model: 'gemini-2.5-flash', inputTokens: 100, outputTokens: 30, cachedInputTokens: 60, reasoningTokens: 20 },
      ],
    });
  });
});
