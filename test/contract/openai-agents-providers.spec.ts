import { EventType } from '@ag-ui/core';
import { OpenAIChatCompletionsModel, OpenAIResponsesModel, shellTool } from '@openai/agents';
import { OpenAI } from 'openai';
import { z } from 'zod';
import { call } from '../../libs/testing/src/contract/case.js';
import { openAiAgentsModel } from '../support/models.js';
import { agent, delegate, keyTool, last, play, provider, ran } from './fixtures/openai-agents-app.js';

const tools = [keyTool('lookup')];
const answers = (messages: any[]) => messages.flatMap(({ role, content }) => (role === 'assistant' && content) || []);

/** A real client whose first response is these events, in a dialect that the mock provider does not speak. */
function clientThatFirstGets(events: object[]) {
  const body = events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join('');
  const responses = [new Response(body, { headers: { 'content-type': 'text/event-stream' } })];
  const answer: typeof fetch = async (...args) => responses.shift() ?? fetch(...args);
  return new OpenAI({ baseURL: provider.url, apiKey: 'none', fetch: answer });
}

function chatModel(...deltas: object[]) {
  const choices = [...deltas.map((delta) => ({ delta })), { delta: {}, finish_reason: 'stop' }];
  const chunks = choices.map((choice) => ({ id: 'c', choices: [{ index: 0, ...choice }] }));
  return new OpenAIChatCompletionsModel(clientThatFirstGets(chunks), 'mock');
}

function responsesModel(output: any[], ending: object = { status: 'completed' }) {
  const events = output.flatMap((item, index) => [
    { type: 'response.output_item.added', item, output_index: index },
    ...(item.content ?? []).map(({ text }: any) => ({ type: 'response.output_text.delta', delta: text })),
    { type: 'response.output_item.done', item, output_index: index },
  ]);
  const response: any = { id: 'r', output, usage: { input_tokens: 7, output_tokens: 3, total_tokens: 10 }, ...ending };
  const all = [{ type: 'response.created', response }, ...events, { type: `response.${response.status}`, response }];
  return new OpenAIResponsesModel(clientThatFirstGets(all), 'mock');
}

const message = (text: string) => ({
  type: 'message',
  id: `msg_${text}`,
  role: 'assistant',
  status: 'completed',
  content: [{ type: 'output_text', text, annotations: [] }],
});

describe.each(['openai-responses', 'openai-chat'] as const)('on %s', (format) => {
  test.each(['call_0', ''])('calls that all have the id "%s" each run and keep their result', async (id) => {
    const step = (...keys: string[]) => ({ calls: keys.map((key) => ({ ...call('lookup', key), id })) });
    const model = await openAiAgentsModel(format, provider);
    const chat = play(agent('a', { model, tools }), [step('a', 'b'), step('c'), 'One', step('d'), 'Two']);
    await chat.say('Go');
    const run = await chat.say('More');
    expect([run.resultOf(run.call('lookup').id), run.text]).toEqual(['did d', 'Two']);
    const results = last().messages.flatMap(({ role, text }) => (role === 'tool' ? text : []));
    expect(results).toEqual(['did a', 'did b', 'did c', 'did d']);
  });

  test('no call of a truncated reply runs', async () => {
    const model = await openAiAgentsModel(format, provider);
    const run = await play(agent('a', { model, tools }), [{ calls: [call('lookup', 'a')], finish: 'length' }]).say(
      'Go',
    );
    expect([run.error.code, ran]).toEqual(['output_truncated', []]);
  });

  test("a subagent's truncated answer is a failure, and its usage counts", async () => {
    const inner = agent('inner', { model: await openAiAgentsModel(format, provider) }).asTool({});
    const replies = [{ calls: [delegate('inner')] }, { text: 'Half', finish: 'length' as const }, 'Sorry'];
    const run = await play(agent('a', { tools: [inner] }), replies).say('Go');
    expect([run.of(EventType.SUBAGENT_ERROR).length, run.statusOf(run.calls[0].id)]).toEqual([1, 'failed']);
    expect([last().results[0].text, run.tokens]).toEqual([expect.stringMatching(/^Error: /), [30, 15]]);
  });

  test('a refusal is an answer, unless a typed one was wanted', async () => {
    const model = await openAiAgentsModel(format, provider);
    const refusal = { text: 'I will not.', finish: 'refusal' as const };
    const plain = await play(agent('a', { model }), [refusal]).say('Go');
    expect([plain.text, plain.finished().result]).toEqual(['I will not.', undefined]);
    const typed = await play(agent('a', { model, outputType: z.object({ n: z.number() }) }), [refusal]).say('Go');
    expect([typed.text, typed.error.code]).toEqual(['I will not.', 'content_filtered']);
  });
});

describe('on Responses', () => {
  test('hosted calls come before the answer, with their own names, arguments and results', async () => {
    const hosted = [
      { kind: 'search', input: 'tides' },
      { kind: 'code', input: 'print(1)', output: 'one' },
      { kind: 'mcp', input: 'refunds', output: 'In 30 days' },
    ] as const;
    const citations = [{ url: 'https://example.com/tides', title: 'Tides' }];
    const chat = play(agent('a'), [{ hosted: [...hosted], citations, text: 'Done' }]);
    const run = await chat.say('Go');
    expect(run.calls.map(({ id, name, deltas }) => [name, JSON.parse(deltas.join('')), run.resultOf(id)])).toEqual([
      ['web_search', { type: 'search', query: 'tides' }, expect.stringContaining(citations[0].url)],
      ['code_interpreter', { code: 'print(1)' }, expect.stringContaining('one')],
      ['search_docs', { query: 'refunds' }, 'In 30 days'],
    ]);
    expect(chat.client.messages.filter(({ role }) => role !== 'activity').at(-1)?.content).toBe('Done');
  });

  test('the hosted shell is one call, and messages are sent once and kept apart', async () => {
    const shell = { call_id: 'sh', status: 'completed' };
    const model = responsesModel([
      { type: 'shell_call', id: 'sh_1', ...shell, action: { commands: ['date'] } },
      { type: 'shell_call_output', id: 'sho_1', ...shell, output: [{ stdout: 'Monday', outcome: { exit_code: 0 } }] },
      message('One'),
      message('Two'),
    ]);
    const chat = play(agent('a', { model, tools: [shellTool({ environment: { type: 'container_auto' } })] }), []);
    const run = await chat.say('Go');
    expect(run.resultOf(run.call('shell').id)).toContain('Monday');
    expect(answers(chat.client.messages)).toEqual(['One', 'Two']);
  });

  test('a hosted call that failed is marked so', async () => {
    const failed = { type: 'mcp_call', id: 'mcp_1', name: 'find', arguments: '{}', output: null, error: 'No access' };
    const run = await play(agent('a', { model: responsesModel([failed, message('Sorry')]) }), []).say('Go');
    expect([run.resultOf('mcp_1'), run.statusOf('mcp_1')]).toEqual(['No access', 'failed']);
  });

  test("a failed response has its error's code, and keeps its text and usage", async () => {
    const model = responsesModel([message('Half')], { status: 'failed', error: { code: 'server_error' } });
    const run = await play(agent('a', { model }), []).say('Go');
    expect([run.error.code, run.text, run.tokens]).toEqual(['provider_unavailable', 'Half', [7, 3]]);
  });

  test('reasoning that nothing follows is not sent back', async () => {
    const chat = play(agent('a'), [{ reasoning: { text: 'Hm' } }, 'One', 'Two']);
    expect([(await chat.say('Go')).text, (await chat.say('More')).text]).toEqual(['One', 'Two']);
  });
});

describe('on Chat Completions', () => {
  const whole = (id: string, key: string, extra = {}) => ({
    tool_calls: [{ index: 0, id, function: { name: 'lookup', arguments: JSON.stringify({ key }) }, ...extra }],
  });

  test('content may be a list of parts', async () => {
    const thinking = { type: 'thinking', thinking: [{ type: 'text', text: 'Hm' }] };
    const model = chatModel({ content: [thinking] }, { content: [{ type: 'text', text: 'Four' }] });
    const chat = play(agent('a', { model }), ['Five']);
    await chat.say('Add');
    expect(chat.client.messages.map(({ content }) => content)).toEqual(['Add', 'Hm', 'Four']);
    await chat.say('More');
    expect(last().messages[1].text).toBe('Four');
  });

  test.each([
    ['x', 'y'],
    ['', ''],
  ])('calls that share an index stay apart (ids "%s" and "%s")', async (first, second) => {
    await play(agent('a', { model: chatModel(whole(first, 'a'), whole(second, 'b')), tools }), ['Done']).say('Go');
    expect(last().results.map(({ text }) => text)).toEqual(['did a', 'did b']);
  });

  test('`reasoning_content` is shown, and goes back with its calls, as their signatures do', async () => {
    const signed = { extra_content: { google: { thought_signature: 'sig' } } };
    const model = chatModel({ reasoning: '', reasoning_content: 'Hm' }, whole('x', 'a', signed));
    const chat = play(agent('a', { model, tools }), ['One', 'Two']);
    await chat.say('Go');
    expect(chat.client.messages[1]).toMatchObject({ role: 'reasoning', content: 'Hm' });
    await chat.say('More');
    for (const { body } of provider.requests) {
      expect((body as any).messages[2]).toMatchObject({ reasoning_content: 'Hm', tool_calls: [signed] });
    }
  });
});
