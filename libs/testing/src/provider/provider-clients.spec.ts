import { GoogleGenAI } from '@google/genai';
import { ContextOverflowError } from '@langchain/core/errors';
import { HumanMessage, ToolMessage, type AIMessageChunk } from '@langchain/core/messages';
import { generateText, stepCountIs, streamText, tool } from 'ai';
import { OpenAI } from 'openai';
import { z } from 'zod';
import { aiSdkSettings, formatsOf, langChainModel, type FormatName } from '../../../../test/support/models.js';
import { MockProvider, type ModelReply } from './index.js';

// The providers' real client packages read what the mock provider sends.

let provider: MockProvider;
beforeAll(async () => {
  Object.assign(globalThis, { AI_SDK_LOG_WARNINGS: false });
  provider = await MockProvider.start(() => '');
});
afterAll(() => provider.close());
beforeEach(() => {
  provider.requests.length = 0;
  provider.contextWindow = undefined;
});
afterEach(() => expect(provider.requests.flatMap(({ refusal }) => refusal ?? [])).toEqual([]));

const replies = (...list: ModelReply[]) => void (provider.script = () => list.shift() ?? 'Done.');
const parameters = z.object({ key: z.string() });
const tools = { lookup: tool({ inputSchema: parameters, execute: ({ key }) => `found ${key}` }) };
const citations = [{ url: 'https://example.com/tides', title: 'Tides' }];
const usage = { input: 100, output: 30, cached: 40, reasoning: 10 };
const calling: ModelReply = {
  reasoning: { text: 'Let me see.', signature: 'sig-1' },
  text: 'One moment.',
  calls: ['a', 'b'].map((key) => ({ id: `call_${key}`, name: 'lookup', args: { key } })),
  usage,
};

async function streamed(format: FormatName, ...list: ModelReply[]) {
  replies(...list);
  const settings = await aiSdkSettings(format, provider);
  const result = streamText({ ...settings, prompt: 'Hi', tools, stopWhen: stepCountIs(3), onError() {} });
  const parts: any[] = [];
  for await (const part of result.fullStream) parts.push(part);
  const of = (type: string) => parts.filter((part) => part.type === type);
  const text = of('text-delta').reduce((all, part) => all + part.text, '');
  return { of, text, step: of('finish-step').at(0), error: of('error').at(0)?.error };
}

describe.each(formatsOf['ai-sdk'])('%s', (format) => {
  const on = <T>(responses: T, chat: T, anthropic: T, gemini: T) =>
    ({ 'openai-responses': responses, 'openai-chat': chat, anthropic, gemini })[format];

  function expectCallsReturned() {
    expect(provider.requests[1]).toMatchObject({
      format,
      messages: [
        { text: 'Hi' },
        { text: 'One moment.', signatures: format === 'openai-chat' ? [] : ['sig-1'] },
        {},
        {},
      ],
      results: ['a', 'b'].map((key) => ({ callId: `call_${key}`, text: expect.stringContaining(`found ${key}`) })),
    });
  }

  test('the AI SDK streams calls and usage, and returns results and signatures', async () => {
    const { text, step } = await streamed(format, calling);
    expect(text).toBe('One moment.Done.');
    expect(step.usage).toMatchObject({
      inputTokens: 100,
      outputTokens: 30,
      inputTokenDetails: { cacheReadTokens: 40 },
      outputTokenDetails: { reasoningTokens: 10 },
    });
    expectCallsReturned();
  });

  test('the AI SDK reads a whole reply', async () => {
    replies(calling, { text: 'High tide.', citations });
    const settings = await aiSdkSettings(format, provider);
    const result = await generateText({ ...settings, prompt: 'Hi', tools, stopWhen: stepCountIs(2) });
    expect([result.text, result.sources]).toMatchObject(['High tide.', citations]);
    expectCallsReturned();
  });

  test('LangChain streams calls and usage, and returns results and signatures', async () => {
    replies(calling);
    const model = (await langChainModel(format, provider)).bindTools([{ name: 'lookup', schema: parameters }]);
    let reply: AIMessageChunk | undefined;
    for await (const chunk of await model.stream('Hi')) reply = reply?.concat(chunk) ?? chunk;
    expect(reply!.usage_metadata).toMatchObject({ input_tokens: 100, output_tokens: 30 });
    const results = reply!.tool_calls!.map(({ id, args }) => new ToolMessage(`found ${args.key}`, id!, 'lookup'));
    expect((await model.invoke([new HumanMessage('Hi'), reply!, ...results])).text).toBe('Done.');
    expectCallsReturned();
  });

  test.each<[string, ModelReply, string]>([
    ['the token limit', { text: 'Half an', finish: 'length' }, 'length'],
    ['the token limit with no text', { finish: 'length' }, 'length'],
    ['the token limit during reasoning', { reasoning: { text: 'Hm' }, finish: 'length' }, 'length'],
    ['a content filter', { text: 'Half an', finish: 'content_filter' }, 'content-filter'],
  ])('ends on %s', async (_name, reply, finishReason) => {
    expect(await streamed(format, reply)).toMatchObject({ text: reply.text ?? '', step: { finishReason } });
  });

  test('sends a malformed call', async () => {
    const { of, step } = await streamed(format, { finish: 'malformed_call' });
    if (format === 'gemini') expect(step.rawFinishReason).toBe('MALFORMED_FUNCTION_CALL');
    else expect(of('tool-call')).toMatchObject([{ toolName: 'lookup', invalid: true }]);
  });

  test('ends cleanly with no final event', async () => {
    const { text, step } = await streamed(format, { text: 'Half an', end: 'eof' });
    expect([text, step?.rawFinishReason]).toEqual(['Half an', undefined]);
  });

  test('streams citations', async () => {
    expect((await streamed(format, { text: 'High tide.', citations })).of('source')).toMatchObject(citations);
  });

  test.each([
    ['rate_limit', 429],
    ['overloaded', on(503, 503, 529, 503)],
    ['quota', on(429, 429, 400, 429)],
    ['bad_key', on(401, 401, 401, 400)],
    ['context_overflow', 400],
  ] as const)('fails with %s in a body that the client can parse', async (kind, statusCode) => {
    const { error } = await streamed(format, { error: { kind } });
    expect(error).toMatchObject({ statusCode, message: JSON.parse(error.responseBody).error.message });
  });

  test('says how long to wait', async () => {
    const { error } = await streamed(format, { error: { kind: 'rate_limit', retryAfterSeconds: 7 } });
    if (format === 'gemini') expect(error.responseBody).toContain('"retryDelay":"7s"');
    else expect(error.responseHeaders['retry-after']).toBe('7');
  });

  test('refuses a prompt above the context window', async () => {
    replies();
    provider.contextWindow = 10;
    const model = await langChainModel(format, provider);
    expect((await model.invoke('x'.repeat(40))).text).toBe('Done.');
    const refused = expect(model.invoke('x'.repeat(41))).rejects;
    if (format === 'gemini') await refused.toThrow('(11) exceeds the maximum number of tokens allowed (10)');
    else await refused.toBeInstanceOf(ContextOverflowError);
  });

  if (format !== 'gemini') {
    test('is overloaded in mid-stream', async () => {
      const { text, error } = await streamed(format, { text: 'Half an', end: 'overloaded' });
      expect([text, error.message]).toEqual(['Half an', expect.stringMatching(/overloaded/i)]);
    });
  }
});

describe('hosted tools', () => {
  test.each([
    ['openai-responses', 'search'],
    ['openai-responses', 'code'],
    ['openai-responses', 'mcp'],
    ['anthropic', 'search'],
    ['anthropic', 'code'],
    ['gemini', 'code'],
  ] as const)('%s runs %s', async (format, kind) => {
    const { of, text } = await streamed(format, {
      hosted: [{ kind, input: 'tides', output: 'noon' }],
      text: 'Noon.',
      citations,
    });
    expect([text, of('tool-call'), of('error')]).toMatchObject(['Noon.', [{ providerExecuted: true }], []]);
    const shown = JSON.stringify([of('tool-call'), of('tool-result')]);
    expect(shown).toContain('"tides"');
    expect(shown).toContain(kind === 'search' ? citations[0].url : 'noon');
  });

  // The AI SDK ignores the streamed arguments of Anthropic's MCP calls, so this one is read whole.
  test('anthropic runs mcp', async () => {
    replies({ hosted: [{ kind: 'mcp', input: 'tides', output: 'noon' }] });
    const { toolResults } = await generateText({ ...(await aiSdkSettings('anthropic', provider)), prompt: 'Hi' });
    expect(toolResults).toMatchObject([
      { toolName: 'search_docs', input: { query: 'tides' }, output: [{ text: 'noon' }] },
    ]);
  });

  test('a format without the tool says so', async () => {
    const { error } = await streamed('openai-chat', { hosted: [{ kind: 'search', input: 'tides' }] });
    expect(error.message).toBe('The script asks for "search", which the openai-chat format does not have.');
  });

  test.each([
    ['openai-responses', 'tool-result'],
    ['gemini', 'file'],
  ] as const)('%s generates an image', async (format, part) => {
    expect(JSON.stringify((await streamed(format, { image: 'iVBORw0K' })).of(part))).toContain('iVBORw0K');
  });
});

describe('Anthropic', () => {
  test('takes redacted thinking back, and counts cache writes apart', async () => {
    const reasoning = { text: 'Secret.', signature: 'sealed', redacted: true };
    const { of, step } = await streamed('anthropic', { ...calling, reasoning, usage: { ...usage, cacheWrite: 25 } });
    expect(of('reasoning-delta')).toEqual([]);
    expect(step.usage).toMatchObject({
      inputTokens: 100,
      inputTokenDetails: { cacheWriteTokens: 25, noCacheTokens: 35 },
    });
    expect(provider.requests[1].messages[1]).toMatchObject({ signatures: ['sealed'] });
  });

  test('pauses on a call, and opens the next reply with its result', async () => {
    replies({ hosted: [{ kind: 'search', input: 'tides' }], finish: 'pause' });
    const model = await langChainModel('anthropic', provider);
    const paused = await model.invoke('Hi');
    expect(paused).toMatchObject({
      content: [{ type: 'server_tool_use' }],
      response_metadata: { stop_reason: 'pause_turn' },
    });
    const { content } = await model.invoke([new HumanMessage('Hi'), paused]);
    expect(content).toMatchObject([{ type: 'web_search_tool_result' }, { text: 'Done.' }]);
  });

  test.each(['refusal', 'blocked_prompt'] as const)('reports %s as a refusal', async (finish) => {
    expect((await streamed('anthropic', { finish })).step.rawFinishReason).toBe('refusal');
  });
});

describe("OpenAI's client", () => {
  const client = () => new OpenAI({ baseURL: provider.url, apiKey: 'unused', maxRetries: 0 });
  const chat = () =>
    client()
      .chat.completions.stream({ model: 'm', messages: [{ role: 'user', content: 'Hi' }] })
      .finalMessage();
  const responses = () => client().responses.stream({ model: 'm', input: 'Hi' }).finalResponse();

  test('reads a refusal', async () => {
    provider.script = () => ({ text: 'I will not.', finish: 'refusal' });
    expect(await chat()).toMatchObject({ content: null, refusal: 'I will not.' });
    expect((await responses()).output).toMatchObject([{ content: [{ type: 'refusal', refusal: 'I will not.' }] }]);
  });

  test('gets an error for a blocked prompt', async () => {
    provider.script = () => ({ finish: 'blocked_prompt' });
    await expect(chat()).rejects.toMatchObject({ status: 400, code: 'content_filter' });
    await expect(responses()).rejects.toMatchObject({ status: 400, code: 'invalid_prompt' });
  });
});

describe("Google's client", () => {
  async function chunks(reply: ModelReply) {
    replies(reply);
    const { models } = new GoogleGenAI({
      apiKey: 'unused',
      vertexai: false,
      httpOptions: { baseUrl: provider.origin, fetch },
    });
    const all: any[] = [];
    for await (const chunk of await models.generateContentStream({ model: 'm', contents: 'Hi' })) all.push(chunk);
    return all;
  }

  test('reads a blocked prompt', async () => {
    const [only, ...rest] = await chunks({ text: 'Never sent.', finish: 'blocked_prompt' });
    expect([only.promptFeedback, only.candidates, rest]).toEqual([
      { blockReason: 'PROHIBITED_CONTENT' },
      undefined,
      [],
    ]);
  });

  test('reads a search as grounding', async () => {
    const all = await chunks({ hosted: [{ kind: 'search', input: 'tides' }], text: 'Noon.', citations });
    expect(all.at(-1).candidates[0].groundingMetadata).toMatchObject({
      webSearchQueries: ['tides'],
      groundingChunks: [{ web: { uri: citations[0].url } }],
    });
  });

  test('reads a call without an id', async () => {
    const [first] = await chunks({ calls: [{ id: '', name: 'lookup' }] });
    expect(first.functionCalls).toEqual([{ name: 'lookup', args: {} }]);
  });

  test('fails on an overload in mid-stream', async () => {
    await expect(chunks({ text: 'Half an', end: 'overloaded' })).rejects.toMatchObject({ status: 503 });
  });
});
