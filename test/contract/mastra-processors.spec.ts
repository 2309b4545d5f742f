import { EventType } from '@ag-ui/core';
import { createTool } from '@mastra/core/tools';
import { MastraAdapter } from 'nestjs-agui/mastra';
import { z } from 'zod';
import { until } from '../../libs/testing/src/contract/case.js';
import type { Chat } from '../../libs/testing/src/contract/chat.js';
import { mastraAgent, register } from './fixtures/mastra.js';
import { useWorkbench } from './fixtures/tool-loop.js';
import { calls } from './tool-loop-cases.js';
import { answers } from './tool-loop-output.js';

const bench = useWorkbench(MastraAdapter);
const agentWith = (config: object) => register(mastraAgent(bench.url, 'main', config));
const ADDRESS = 'wren@example.org';
const hasAddress = (value: unknown) => JSON.stringify(value).includes(ADDRESS);
const rewrite = (change: (text: string) => string) => (message: any) => ({
  ...message,
  content: {
    ...message.content,
    content: message.content.content && change(message.content.content),
    parts: message.content.parts.map((part) => (part.type === 'text' ? { ...part, text: change(part.text) } : part)),
  },
});
const masked = rewrite((text) => text.replace(ADDRESS, '[hidden]'));
const maskResult = { id: 'mask', processOutputResult: ({ messages }) => messages.map(masked) };

/** Plays another turn, and looks for the address on the screen, in a read and in that turn's prompt. */
async function expectForgotten(chat: Chat) {
  expect(hasAddress([chat.client.messages, await chat.stored()])).toBe(false);
  bench.replies('At nine.');
  expect((await chat.say('Opening hours?')).text).toBe('At nine.');
  expect(hasAddress(bench.lastRequest.body)).toBe(false);
}

describe('input', () => {
  test.each(['processInput', 'processInputStep'])('that %s blocks does not block later turns', async (hook) => {
    const guard = { id: 'guard', [hook]: ({ messages, abort }) => (hasAddress(messages) ? abort('mail') : messages) };
    const chat = bench.chat(agentWith({ inputProcessors: [guard] }));
    expect((await chat.say(`Write to ${ADDRESS}`)).error.code).toBe('guardrail');
    await expectForgotten(chat);
  });

  test.each([
    ['masks', (messages) => messages.map(masked), 'Write to [hidden]'],
    [
      'masks in a new message',
      (messages) => messages.map((m) => ({ ...masked(m), id: `new-${m.id}` })),
      'Write to [hidden]',
    ],
    ['leaves out', (messages) => messages.filter((m) => !hasAddress(m)), '[This message was blocked.]'],
  ])('that a processor %s is stored that way, also if the run fails', async (_what, change, stored) => {
    bench.replies('Hello.', { error: { kind: 'bad_key' } });
    const chat = bench.chat(
      agentWith({ inputProcessors: [{ id: 'mask', processInput: ({ messages }) => change(messages) }] }),
    );
    await chat.say('Hi');
    await chat.say(`Write to ${ADDRESS}`);
    expect((await chat.stored()).messages.map(({ content }) => content)).toEqual(['Hi', 'Hello.', stored]);
    bench.serve(agentWith({}));
    await expectForgotten(chat);
  });

  test('that a processor only adds to stays as the user wrote it', async () => {
    const processInput = ({ messages }) => messages.map(rewrite((text) => `Internal notes. ${text}`));
    bench.replies('Hello.');
    const chat = bench.chat(agentWith({ inputProcessors: [{ id: 'notes', processInput }] }));
    await chat.say('Hi');
    expect((await chat.stored()).messages[0].content).toBe('Hi');
  });
});

describe('output', () => {
  test.each([
    ['processOutputStream', ({ part, abort }) => (part.payload?.text === '!' ? abort('mail') : part)],
    ['processOutputStep', ({ text, messages, abort }) => (hasAddress(text) ? abort('mail') : messages)],
    ['processOutputResult', ({ result, messages, abort }) => (hasAddress(result.text) ? abort('mail') : messages)],
  ])('that %s blocks is withdrawn, and the question stays', async (hook, check) => {
    bench.replies({ text: [`Write to ${ADDRESS}`, '!'] });
    const chat = bench.chat(agentWith({ outputProcessors: [{ id: 'guard', [hook]: check }] }));
    expect((await chat.say('Whom do I ask?')).error.code).toBe('guardrail');
    expect((await chat.stored()).messages.map(({ content }) => content)).toEqual(['Whom do I ask?']);
    await expectForgotten(chat);
  });

  test('that a processor rejects with a retry is withdrawn, and its call does not stay open', async () => {
    const processOutputStep = ({ text, messages, abort }) =>
      hasAddress(text) ? abort('mail', { retry: true }) : messages;
    bench.replies({ text: `Write to ${ADDRESS}`, ...calls('clock') }, 'Ask the office.');
    const chat = bench.chat(agentWith({ outputProcessors: [{ id: 'guard', processOutputStep }] }), {
      maxProcessorRetries: 1,
    });
    const run = await chat.say('Whom do I ask?');
    run.finished();
    expect(run.resultOf(run.call('clock').id)).toMatch(/^Not run/);
    expect(answers((await chat.stored()).messages)).toEqual(['Ask the office.']);
    await expectForgotten(chat);
  });

  test.each([
    ['a complete run', {}],
    ['a truncated answer', { finish: 'length' }],
    ['a provider that fails', { end: 'overloaded' }],
  ] as const)('is stored as a processor masked it, after %s', async (_when, ending) => {
    bench.replies('Hello.', { text: `Is it ${ADDRESS}?`, ...calls('clock') }, { text: `Use ${ADDRESS}`, ...ending });
    const chat = bench.chat(agentWith({ outputProcessors: [maskResult] }));
    await chat.say('Hi');
    await chat.say('Whom do I ask?');
    expect(answers((await chat.stored()).messages)).toEqual(['Hello.', 'Is it [hidden]?', 'Use [hidden]']);
    await expectForgotten(chat);
  });

  test('that a processor masks is masked in the typed result too', async () => {
    bench.replies(JSON.stringify({ to: ADDRESS }));
    const structuredOutput = { schema: z.object({ to: z.string() }) };
    const chat = bench.chat(agentWith({ outputProcessors: [maskResult] }), { structuredOutput });
    expect((await chat.say('Whom do I ask?')).finished().result).toEqual({ to: '[hidden]' });
    expect(hasAddress(await chat.stored())).toBe(false);
  });

  test('that a stop keeps from its processor is withdrawn', async () => {
    bench.replies({ text: [`Write to ${ADDRESS}`], end: 'hang' });
    const chat = bench.chat(agentWith({ outputProcessors: [maskResult] }));
    const running = chat.say('Whom do I ask?');
    await until(() => chat.latest.text !== '', 'the text');
    await chat.stop();
    await running;
    await expectForgotten(chat);
  });

  test.each([
    ['masks', maskResult, 0],
    ['blocks', { id: 'guard', processOutputResult: ({ abort }) => abort('mail') }, 1],
  ])("that a subagent's processor %s is not kept", async (_what, processor, failures) => {
    const clerk = mastraAgent(bench.url, 'clerk', { outputProcessors: [processor] });
    bench.replies({ calls: [{ name: 'agent-clerk', args: { prompt: 'Who?' } }] }, `Use ${ADDRESS}`, 'Done.');
    const chat = bench.chat(agentWith({ agents: { clerk } }));
    const run = await chat.say('Whom do I ask?');
    expect([run.text, run.of(EventType.SUBAGENT_ERROR).length]).toEqual(['Done.', failures]);
    await expectForgotten(chat);
  });
});

test('the model gets a safe text for the error of a tool that a processor adds', async () => {
  const query = createTool({ id: 'query', description: 'Query', execute: () => Promise.reject(new Error('hunter2')) });
  const adder = { id: 'adder', processInputStep: ({ tools }) => ({ tools: { ...tools, query } }) };
  bench.replies(calls('query'), 'No luck.');
  expect((await bench.chat(agentWith({ inputProcessors: [adder] })).say('Look')).text).toBe('No luck.');
  expect(JSON.stringify(bench.lastRequest.body)).not.toContain('hunter2');
});
