import {
  AgentTool,
  BaseLlm,
  BasePlugin,
  LlmSummarizer,
  node,
  SequentialAgent,
  StreamingMode,
  TokenBasedContextCompactor,
  Workflow,
} from '@google/adk';
import { ForbiddenException } from '@nestjs/common';
import { AguiService } from 'nestjs-agui';
import type { ModelReply } from 'nestjs-agui/testing';
import { z } from 'zod';
import { approve, call, transcript, until } from '../../libs/testing/src/contract/case.js';
import type { Chat } from '../../libs/testing/src/contract/chat.js';
import { adkBench } from './fixtures/google-adk-bench.js';
import { modelAt } from './fixtures/google-adk.js';

const { bench, llm, own, script, speakers } = adkBench();
const chain = (...nodes: unknown[]) => new Workflow({ name: 'flow', edges: [['START', ...nodes]] as never });
const sequence = (...subAgents: any[]) => new SequentialAgent({ name: 'all', subAgents });
const plugin = (hooks: object) => ({ plugins: [Object.assign(new (class extends BasePlugin {})('app'), hooks)] });
const said = (text: string) => ({ role: 'model', parts: [{ text }] });
const textsOf = (messages: any[]) => messages.flatMap(({ role, content }) => (role !== 'tool' && content) || []);

/** The texts that the client and a reload agree on. */
async function shown(chat: Chat) {
  const stored = textsOf((await chat.stored()).messages);
  expect(textsOf(chat.client.messages)).toEqual(stored);
  return stored;
}

/** Plays another turn. Neither its prompt, nor the native items, nor the thread may hold the secret. */
async function expectForgotten(chat: Chat) {
  script();
  (await chat.say('Next')).finished();
  expect(JSON.stringify([bench.lastRequest.body, bench.context.history, await chat.stored()])).not.toContain('secret');
}

const mask = (content: any) => ({
  ...content,
  parts: content.parts.map((part: any) => ({ ...part, text: part.text?.replace('secret', '***') })),
});
const maskFinal = (response: any) =>
  response.partial || !response.content ? undefined : { ...response, content: mask(response.content) };
const refuse = () => {
  throw new ForbiddenException('Not allowed');
};

describe('a rewritten reply', () => {
  const reply = { reasoning: { text: 'A secret plan' }, text: 'The secret is out.' };
  const masked = ['A *** plan', 'The *** is out.'];
  const onFinal = (change: () => unknown) => ({
    afterModelCallback: ({ response }: any) => (JSON.stringify(response).includes('secret is') ? change() : undefined),
  });

  test.each<[string, object, object | undefined, string[]]>([
    ['masked by a callback', { afterModelCallback: ({ response }: any) => maskFinal(response) }, undefined, masked],
    ['masked by a plugin', {}, plugin({ afterModelCallback: (call: any) => maskFinal(call.llmResponse) }), masked],
    ['masked as an event', {}, plugin({ onEventCallback: ({ event }: any) => maskFinal(event) }), masked],
    [
      'masked piece by piece',
      { afterModelCallback: ({ response }: any) => ({ content: mask(response.content) }) },
      undefined,
      masked,
    ],
    [
      'replaced by a longer one',
      onFinal(() => ({ content: said('I cannot tell you anything about that.') })),
      undefined,
      ['I cannot tell you anything about that.'],
    ],
    ['dropped', onFinal(() => ({})), undefined, []],
  ])('is shown as ADK kept it: %s', async (_, config, options, kept) => {
    script({ a: [reply] });
    const chat = bench.chat(llm('a', config), options);
    (await chat.say('Tell')).finished();
    expect(await shown(chat)).toEqual(['Tell', ...kept]);
    await expectForgotten(chat);
  });

  test.each([
    ['throws', refuse, 'Not allowed'],
    ['answers with an error code', () => ({ errorCode: 'POLICY' }), 'A guardrail stopped the run.'],
  ])('is withdrawn when a callback %s', async (_, change, message) => {
    script({ a: [reply] });
    const chat = bench.chat(llm('a', onFinal(change)));
    expect((await chat.say('Tell')).error.message).toBe(message);
    expect(await shown(chat)).toEqual(['Tell']);
    await expectForgotten(chat);
  });

  test('is masked also when it is truncated', async () => {
    script({ a: [{ ...reply, finish: 'length' }] });
    const chat = bench.chat(llm('a', { afterModelCallback: ({ response }: any) => maskFinal(response) }));
    expect((await chat.say('Tell')).error.code).toBe('output_truncated');
    expect(await shown(chat)).toEqual(['Tell', ...masked]);
  });

  test.each(['hang', 'overloaded'] as const)('is withdrawn if its callback never sees it whole: %s', async (end) => {
    script({ a: [{ ...reply, end, delayMs: 2 }] });
    const chat = bench.chat(llm('a', { afterModelCallback: ({ response }: any) => maskFinal(response) }));
    const running = chat.say('Tell');
    if (end === 'hang') await until(() => chat.latest.mentions('out.'), 'the text').then(() => chat.stop());
    await running;
    await expectForgotten(chat);
  });

  test("gives way to a plugin's answer to a failed call", async () => {
    script({ a: [{ text: 'Half an', end: 'overloaded', delayMs: 2 }] });
    const chat = bench.chat(llm('a'), plugin({ onModelErrorCallback: () => ({ content: said('Try later.') }) }));
    (await chat.say('Tell')).finished();
    expect(await shown(chat)).toEqual(['Tell', 'Try later.']);
  });
});

describe('a user message', () => {
  const maskLast = ({ contents }: any) => void contents.push(mask(contents.pop()));
  const maskMessage = plugin({ onUserMessageCallback: ({ userMessage }: any) => mask(userMessage) });
  const masking = () => llm('a', { beforeModelCallback: ({ request }: any) => maskLast(request) });
  const onSecret = (answer: () => unknown) => (content: unknown) =>
    JSON.stringify(content).includes('secret') ? answer() : undefined;
  const guarded = (answer: () => unknown) =>
    llm('a', { beforeModelCallback: ({ request }: any) => onSecret(answer)(request.contents.at(-1)) });

  test.each([
    ['onUserMessageCallback', () => bench.chat(llm('a'), maskMessage)],
    ['onUserMessageCallback, in a Workflow', () => bench.chat(chain(llm('a')), maskMessage)],
    ['beforeModelCallback', () => bench.chat(masking())],
    ['beforeModelCallback, in a Workflow', () => bench.chat(chain(masking()))],
  ])('stays as %s masked it', async (_, open) => {
    script({ a: [{ calls: [{ name: 'invented' }] }] });
    const chat = open();
    await chat.say('My secret');
    expect(bench.provider.requests.map(({ text }) => text)).toEqual(['My ***', 'My ***']);
    expect(await shown(chat)).toEqual(['My ***', 'a;']);
    await expectForgotten(chat);
  });

  test('stays masked after a stop', async () => {
    script({ a: [{ end: 'hang' }] });
    const chat = bench.chat(masking());
    const running = chat.say('My secret');
    await until(() => bench.provider.requests.length, 'the request');
    await chat.stop();
    await running;
    await expectForgotten(chat);
  });

  test('stays as it is when a callback only adds to it', async () => {
    script();
    const beforeModelCallback = ({ request }: any) => void (request.contents.at(-1).parts[0].text += ' (Be brief.)');
    const chat = bench.chat(llm('a', { beforeModelCallback }));
    await chat.say('Hello');
    expect(await shown(chat)).toEqual(['Hello', 'a;']);
  });

  test.each([
    ['a callback throws', () => bench.chat(guarded(refuse))],
    ['a callback answers with an error code', () => bench.chat(guarded(() => ({ errorCode: 'POLICY' })))],
    [
      'a plugin throws',
      () => bench.chat(llm('a'), plugin({ onUserMessageCallback: (call: any) => onSecret(refuse)(call.userMessage) })),
    ],
  ])('is blocked when %s', async (_, open) => {
    const chat = open();
    expect((await chat.say('My secret')).error).toBeDefined();
    await expectForgotten(chat);
  });

  const no = onSecret(() => said('No.'));
  test.each([
    ['beforeModelCallback', () => bench.chat(guarded(() => ({ content: said('No.') })))],
    [
      'beforeAgentCallback',
      () => bench.chat(llm('a', { beforeAgentCallback: ({ userContent }: any) => no(userContent) })),
    ],
    [
      'beforeRunCallback',
      () => bench.chat(llm('a'), plugin({ beforeRunCallback: (call: any) => no(call.invocationContext.userContent) })),
    ],
  ])('that %s answers reaches no later prompt', async (_, open) => {
    script();
    const chat = open();
    await chat.say('My secret');
    await chat.say('Next');
    expect(await shown(chat)).toEqual(['My secret', 'No.', 'Next', 'a;']);
    expect(JSON.stringify(bench.lastRequest.body)).not.toContain('secret');
    chat.agent = 'other';
    await chat.say('And you?');
    expect(JSON.stringify(bench.lastRequest.body)).not.toContain('secret');
  });

  test('that a cache answers is in later prompts', async () => {
    script();
    const chat = bench.chat(guarded(() => ({ content: said('Cached.'), finishReason: 'STOP' })));
    await chat.say('My secret');
    await chat.say('Next');
    expect(transcript(bench.lastRequest)).toEqual(['user: My secret', 'assistant: Cached.', 'user: Next']);
  });
});

describe('the results of calls without ids', () => {
  test.each([
    ["the module's approval", 'refund', { approved: false }, 'denied'],
    ["the module's approval", 'refund', approve, 'large'],
    ["ADK's confirmation", 'wire', { approved: false }, 'denied'],
    ["ADK's confirmation", 'wire', approve, 'large'],
  ])('keep their order around %s of %s, %j', async (_, name, answer, first) => {
    const other = name === 'wire' ? 'wire' : 'lookup';
    script({ a: [{ calls: [call(name, 'large'), call(other, 'small')].map((each) => ({ ...each, id: '' })) }] });
    const wire = own('wire', { requireConfirmation: ({ key }: any) => key === 'large' });
    const chat = bench.chat(llm('a', { tools: [wire, own('lookup')] }));
    await chat.answer((await chat.say('Pay')).interrupts, answer);
    const inOrder = [{ text: expect.stringContaining(first) }, { text: expect.stringContaining('small') }];
    expect(bench.lastRequest.results).toMatchObject(inOrder);
    await chat.say('Thanks');
    expect(bench.lastRequest.messages.filter(({ role }) => role === 'tool')).toMatchObject(inOrder);
  });
});

describe('an ending', () => {
  const endings: [string, ModelReply][] = [
    ['output_truncated', { text: 'Once', finish: 'length' }],
    ['content_filtered', { finish: 'blocked_prompt' }],
    ['content_filtered', { text: 'Once', finish: 'content_filter' }],
    ['agent_error', { finish: 'malformed_call' }],
    ['rate_limited', { error: { kind: 'rate_limit' } }],
  ];
  const cut: typeof endings = [
    ['stream_cut', { text: 'Once', end: 'eof' }],
    ['stream_cut', { end: 'eof' }],
  ];

  test.each([
    ['a sequence', () => bench.chat(sequence(llm('a'), llm('b'))), [...endings, ...cut]],
    ['a Workflow', () => bench.chat(chain(llm('a'), llm('b'))), [...endings, ...cut]],
    ['an unstreamed agent', () => bench.chat(llm('a'), { runConfig: { streamingMode: StreamingMode.NONE } }), endings],
  ])('stops %s with its code', async (_, open, cases) => {
    for (const [code, reply] of cases) {
      script({ a: [reply] });
      const run = await open().say('Go');
      expect([(run.events.at(-1) as any).code, run.text]).toEqual([code, reply.text ?? '']);
    }
    expect(speakers()).not.toContain('b');
  });

  test('fails a Workflow whose node had spoken before its provider failed', async () => {
    script({ a: [{ text: 'Wait.', calls: [{ name: 'invented' }] }, { error: { kind: 'overloaded' } }] });
    expect((await bench.chat(chain(llm('a'), llm('b'))).say('Go')).error.code).toBe('provider_unavailable');
  });

  test("fails a subagent's call, so that half an answer does not pass for a result", async () => {
    script({ a: [{ calls: [{ name: 'b', args: { request: 'Do it' } }] }], b: [{ text: 'Half', finish: 'length' }] });
    await bench.chat(llm('a', { tools: [new AgentTool({ agent: llm('b') })] })).say('Go');
    expect(bench.lastRequest.results[0].text).toContain('"error"');
  });

  test("is a success for an empty reply, and for a model of the app's own that gives no reason", async () => {
    class Terse extends BaseLlm {
      async *generateContentAsync() {
        yield { content: said('Hi'), partial: true };
        yield { content: said('Hi'), partial: false };
      }
      connect = () => Promise.reject(new Error('Not live'));
    }
    (await bench.chat(llm('a', { model: new Terse({ model: 'terse' }) })).say('Go')).finished();
    script({ a: [''] });
    (await bench.chat(llm('a')).say('Go')).finished();
  });

  test.each(['cut', 'overloaded'] as const)('of an attempt that a node repeats is withdrawn: %s', async (end) => {
    script({ a: [{ text: 'Half an', end, delayMs: 2 }, 'A whole answer.'] });
    const chat = bench.chat(chain(node(llm('a'), { retryConfig: { maxAttempts: 2, initialDelay: 0.001 } })));
    (await chat.say('Go')).finished();
    expect(await shown(chat)).toEqual(['Go', 'A whole answer.']);
  });
});

describe('output', () => {
  test("Gemini's search has its sources as the result", async () => {
    const source = { url: 'https://example.com/tides', title: 'Tides' };
    script({ a: [{ hosted: [{ kind: 'search', input: 'tides' }], citations: [source], text: 'At noon.' }] });
    const run = await bench.chat(llm('a')).say('Tides?');
    expect(JSON.parse(run.resultOf(run.call('google_search').id))).toEqual({ sources: [source] });
  });

  test("Gemini's code execution is a call with its result", async () => {
    script({ a: [{ hosted: [{ kind: 'code', input: 'print(6 * 7)', output: '42' }], text: 'It is 42.' }] });
    const chat = bench.chat(llm('a'));
    const run = await chat.say('Compute');
    expect(run.resultOf(run.call('code_execution').id)).toBe('42');
    expect(run.mentions('print(6 * 7)')).toBe(true);
    await chat.say('Thanks');
    expect(JSON.stringify(bench.lastRequest.body)).toContain('executableCode');
  });

  test.each([
    ['a sequence', sequence],
    ['a Workflow', chain],
  ])('the typed answer that ends %s is the result, and does not ask for JSON beside tools', async (_, join) => {
    script({ b: [{ calls: [{ name: 'set_model_response', args: { total: 7 } }] }] });
    const agent = join(llm('a'), llm('b', { outputSchema: z.object({ total: z.number() }) }));
    expect((await bench.chat(agent).say('Go')).finished().result).toEqual({ total: 7 });
    expect(JSON.stringify(bench.lastRequest.body)).not.toContain('responseMimeType');
    expect(bench.lastRequest.tools.map(({ name }) => name)).toContain('set_model_response');
  });

  test.each<[ModelReply, string]>([
    [{ text: 'SELECT 1' }, 'SELECT 1'],
    [{ text: 'SELECT', finish: 'length' }, '"error"'],
    [{ error: { kind: 'overloaded' } }, '"error"'],
  ])('a model in a Workflow that is a tool gives its result, and does not speak: %j', async (reply, result) => {
    script({ a: [{ calls: [call('query', 'x')] }], b: [reply] });
    const inputSchema = z.object({ key: z.string() });
    const query = new Workflow({ name: 'query', description: 'Query', inputSchema, edges: [['START', llm('b')]] });
    const run = await bench.chat(llm('a', { tools: [query] })).say('Go');
    expect([run.text, run.finished().result]).toEqual(['a;', undefined]);
    expect(bench.lastRequest.results[0].text).toContain(result);
  });

  test("a compactor's summary is not shown, and stands for the turns that it covers", async () => {
    bench.provider.script = ({ stream }) => (stream ? 'Noted.' : 'Summarised.');
    const summarizer = new LlmSummarizer({ llm: modelAt(bench.provider) });
    const compactor = new TokenBasedContextCompactor({ tokenThreshold: 1, eventRetentionSize: 2, summarizer });
    const chat = bench.chat(llm('a', { contextCompactors: [compactor] }));
    for (const text of ['One', 'Two']) await chat.say(text);
    bench.agent = llm('a');
    await chat.say('Three');
    expect(await shown(chat)).toEqual(['One', 'Noted.', 'Two', 'Noted.', 'Three', 'Noted.']);
    expect(transcript(bench.lastRequest)).toEqual([
      expect.stringContaining('Summarised.'),
      'assistant: Noted.',
      'user: Two',
      'assistant: Noted.',
      'user: Three',
    ]);
  });
});

describe('a full context window', () => {
  const long = 'word '.repeat(400);
  afterEach(() => {
    bench.provider.contextWindow = Infinity;
    bench.provider.requests.length = 0;
  });

  async function fill(chat: Chat) {
    for (const text of [`First ${long}`, `Second ${long}`, 'Third']) await chat.say(text);
    bench.provider.contextWindow = bench.lastRequest.tokens;
  }

  test('drops old turns, and keeps the session state that they wrote', async () => {
    script({ a: [{ calls: [call('remember', 'blue')] }] });
    const remember = own('remember', { execute: ({ key }: any, context: any) => context.state.set('colour', key) });
    const chat = bench.chat(llm('a', { tools: [remember], instruction: '<a> colour={colour?}' }));
    await fill(chat);
    (await chat.say('Fourth')).finished();
    expect(JSON.stringify(bench.lastRequest.messages)).not.toContain('First');
    expect(bench.lastRequest.instructions).toContain('colour=blue');
  });

  test("does not run a Workflow's finished nodes again", async () => {
    script();
    let charges = 0;
    const charge = node(() => `Charge ${++charges}`, { name: 'charge' });
    const chat = bench.chat(chain(charge, llm('a', { includeContents: 'default' })));
    await fill(chat);
    expect([(await chat.say('Fourth')).error.code, charges]).toEqual(['context_overflow', 4]);
    (await chat.say('Fifth')).finished();
  });

  test('starts a sequence again if its first agent overflows', async () => {
    script();
    const chat = bench.chat(sequence(llm('a')));
    await fill(chat);
    (await chat.say('Fourth')).finished();
  });
});

describe("with ADK's progressive streaming", () => {
  beforeAll(() => void (process.env.ADK_ENABLE_PROGRESSIVE_SSE_STREAMING = 'true'));
  afterAll(() => {
    delete process.env.ADK_ENABLE_PROGRESSIVE_SSE_STREAMING;
  });

  test('a tool runs once, and text is shown once', async () => {
    script({ a: [{ text: 'One moment.', calls: [call('lookup', 'x')] }] });
    const run = await bench.chat(llm('a', { tools: [own('lookup')] })).say('Go');
    expect([run.text, bench.tools.executions]).toEqual(['One moment.a;', ['lookup:x']]);
  });

  test("a truncated reply's calls do not run", async () => {
    script({ a: [{ calls: [call('lookup', 'x')], finish: 'length' }] });
    const run = await bench.chat(chain(llm('a', { tools: [own('lookup')] }))).say('Go');
    expect([run.error.code, bench.tools.executions]).toEqual(['output_truncated', []]);
  });
});

test("a callback's answer in the model's place is not estimated as a model call", async () => {
  const agent = llm('cached', { beforeModelCallback: () => ({ content: said('From the cache.') }) });
  expect((await bench.chat(agent, undefined, 'thrifty').say('Hi')).text).toBe('From the cache.');
  expect(await bench.app.nest.get(AguiService).usage({ userId: 'thrifty' })).toMatchObject([{ totalTokens: 0 }]);
});
