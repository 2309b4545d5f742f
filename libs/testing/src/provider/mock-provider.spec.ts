import { NoopTrace, OpenAIProvider, withTrace } from '@openai/agents';
import { MockProvider } from './mock-provider.js';

let provider: MockProvider;
beforeAll(async () => {
  provider = await MockProvider.start(() => ({
    reasoning: { text: 'Hm.', signature: 'sig' },
    text: 'One moment.',
    calls: [{ id: 'signed', name: 'lookup', args: { key: 'a' } }],
    usage: { input: 7, output: 3 },
  }));
});
afterAll(() => provider.close());

const user = { role: 'user', content: 'Hi' };
const call = (id: string, args = '{}') => ({ type: 'function_call', call_id: id, name: 'lookup', arguments: args });
const result = (id: string) => ({ type: 'function_call_output', call_id: id, output: 'ok' });
const reasoning = (signature: string) => ({ type: 'reasoning', encrypted_content: signature });
const post = (path: string, body: object) => fetch(provider.url + path, { method: 'POST', body: JSON.stringify(body) });

test.each([true, false])('the real client reads a whole reply (Responses: %s)', async (useResponses) => {
  const model = await new OpenAIProvider({ apiKey: 'none', baseURL: provider.url, useResponses }).getModel('mock');
  const request = {
    input: 'Hi',
    modelSettings: {},
    tools: [],
    handoffs: [],
    outputType: 'text' as const,
    tracing: false,
  };
  const { output, usage } = await withTrace(new NoopTrace(), () => model.getResponse(request));
  expect(output).toMatchObject([
    { type: 'reasoning' },
    { type: 'message', content: [{ text: 'One moment.' }] },
    { type: 'function_call', callId: 'signed', arguments: '{"key":"a"}' },
  ]);
  expect(usage.totalTokens).toBe(10);
});

test.each([
  ['a call without a result', [call('a')], /No result follows the call a/],
  ['a result that comes too late', [call('a'), user, result('a')], /No result follows/],
  ['a result without a call', [result('a')], /has no call/],
  ['a second result', [call('a'), result('a'), result('a')], /is a duplicate/],
  ['a second call with one id', [call('a'), result('a'), call('a'), result('a')], /call a is a duplicate/],
  ['broken arguments', [call('a', '{"a":'), result('a')], /not a JSON object/],
  ['a call without its signature', [call('signed'), result('signed')], /lacks its reasoning signature/],
  ['a forged signature', [reasoning('made up'), call('a'), result('a')], /never issued/],
  ['a reference to a stored item', [{ type: 'item_reference', id: 'rs_1' }], /store: false/],
])('refuses %s', async (_name, items, message) => {
  await post('/responses', { input: 'Hi' });
  expect((await post('/responses', { input: [user, ...items] })).status).toBe(400);
  expect(provider.requests.at(-1)?.refusal).toMatch(message);
});

test('shows the script the current turn of an accepted history', async () => {
  await post('/responses', { input: 'Hi' });
  const input = [
    user,
    call('old'),
    result('old'),
    { role: 'user', content: 'Again' },
    reasoning('sig'),
    call('signed'),
    result('signed'),
  ];
  expect((await post('/responses', { input })).status).toBe(200);
  expect(provider.requests.at(-1)).toMatchObject({
    text: 'Again',
    results: [{ name: 'lookup', callId: 'signed', text: 'ok' }],
  });
});

test('on Chat Completions, results must follow their own assistant message', async () => {
  const assistant = (id: string) => ({
    role: 'assistant',
    tool_calls: [{ id, function: { name: 'lookup', arguments: '{}' } }],
  });
  const tool = (id: string) => ({ role: 'tool', tool_call_id: id, content: 'ok' });
  const status = async (...messages: object[]) =>
    (await post('/chat/completions', { messages: [user, ...messages] })).status;
  expect(await status(assistant('a'), tool('a'), assistant('b'), tool('b'))).toBe(200);
  expect(await status(assistant('a'), assistant('b'), tool('a'), tool('b'))).toBe(400);
});
