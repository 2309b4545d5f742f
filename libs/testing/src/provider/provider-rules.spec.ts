import { MockProvider } from './index.js';

let provider: MockProvider;
beforeAll(async () => {
  provider = await MockProvider.start(() => ({ reasoning: { text: 'Hm.', signature: 'sig' }, text: 'Yes.' }));
});
afterAll(() => provider.close());

/** The rule that the request broke, if any. */
async function refusalOf(path: string, body: object) {
  const response = await fetch(provider.url + path, { method: 'POST', body: JSON.stringify(body) });
  const { error } = await response.json();
  expect(response.status).toBe(error ? 400 : 200);
  return error?.message;
}

const user = (content: unknown = 'Hi') => ({ role: 'user', content });

describe('Anthropic', () => {
  const send = (...messages: object[]) => refusalOf('/messages', { messages: [user(), ...messages] });
  const assistant = (...content: object[]) => ({ role: 'assistant', content });
  const text = (value: string) => ({ type: 'text', text: value });
  const use = (id: string) => ({ type: 'tool_use', id, name: 'lookup', input: {} });
  const result = (id: string) => ({ type: 'tool_result', tool_use_id: id, content: 'ok' });
  const thinking = (signature?: string) => ({ type: 'thinking', thinking: 'Hm.', signature });
  const search = { type: 'server_tool_use', id: 'srvtoolu_1', name: 'web_search', input: {} };
  const found = { type: 'web_search_tool_result', tool_use_id: 'srvtoolu_1', content: [] };

  test.each<[string, object[], RegExp]>([
    ['an empty user message', [user('')], /non-empty content/],
    ['a blank user message', [user(' ')], /non-whitespace/],
    ['a blank text block', [assistant(text('\n\n')), user()], /non-whitespace/],
    ['an empty text block beside another', [user([text(''), text('Hi')])], /must be non-empty/],
    ['an empty list of content', [assistant(), user()], /non-empty content/],
    [
      "another provider's id",
      [assistant(use('functions.weather:0')), user([result('functions.weather:0')])],
      /pattern/,
    ],
    ['text before a result', [assistant(use('a')), user([text('Well?'), result('a')])], /No result follows/],
    [
      'an id of an earlier turn',
      [assistant(use('a')), user([result('a')]), assistant(use('a')), user([result('a')])],
      /duplicate/,
    ],
    ['unsigned thinking', [assistant(thinking(), text('Yes.')), user()], /no signature/],
    ['a forged signature', [assistant(thinking('other'), text('Yes.')), user()], /never issued/],
    ['thinking at the very end', [assistant(thinking('sig'))], /final block/],
    ['a server call without its result', [assistant(search, text('Yes.')), user()], /without a corresponding/],
    ['a server result without its call', [assistant(found), user()], /has no call/],
  ])('refuses %s', async (_name, messages, rule) => {
    expect(await send(...messages)).toMatch(rule);
  });

  test.each<[string, object[]]>([
    [
      'results in any order, and text after them',
      [assistant(use('a'), use('b')), user([result('b')]), user([result('a'), text('So?')])],
    ],
    ['a server call that waits for a result of the client', [assistant(use('a'), search), user([result('a')])]],
    ['white space beside other text', [assistant(text('Yes.'), text(' '), text('No.')), user()]],
    ['a server result in a later message', [assistant(search), assistant(found, text('Yes.')), user()]],
  ])('accepts %s', async (_name, messages) => {
    expect(await send(...messages)).toBeUndefined();
  });

  test('a signature is good only at the provider that issued it', async () => {
    await send();
    expect(await send(assistant(thinking('sig'), text('Yes.')), user())).toBeUndefined();
    const contents = [
      { parts: [{ text: 'Hi' }] },
      { role: 'model', parts: [{ text: 'Yes.', thoughtSignature: 'sig' }] },
    ];
    expect(await refusalOf('/models/m:generateContent', { contents })).toMatch(/never issued/);
  });
});

describe('Responses', () => {
  const send = (...items: object[]) => refusalOf('/responses', { input: [user(), ...items] });
  const pair = (id: string, name: string) => [
    { type: 'function_call', call_id: id, name, arguments: '{}' },
    { type: 'function_call_output', call_id: id, output: 'ok' },
  ];
  const reasoning = { type: 'reasoning', id: 'rs_1', summary: [] };

  test.each<[string, object[], RegExp]>([
    ['a name with a dot', pair('a', 'mcp.search'), /call name/],
    ['an empty id', pair('', 'lookup'), /call id/],
    ['a long id', pair('a'.repeat(65), 'lookup'), /call id/],
    ['reasoning with nothing after it', [reasoning, user()], /required following item/],
  ])('refuses %s', async (_name, items, rule) => {
    expect(await send(...items)).toMatch(rule);
  });

  test('accepts reasoning before a hosted call', async () => {
    expect(await send(reasoning, { type: 'web_search_call', id: 'ws_1' }, user())).toBeUndefined();
  });
});

describe('Chat Completions', () => {
  const calling = (id: string, name: string) => ({
    role: 'assistant',
    tool_calls: [{ id, function: { name, arguments: '{}' } }],
  });

  test.each<[string, object, RegExp]>([
    ['an empty list of content', { role: 'assistant', content: [] }, /empty array/],
    ['an empty list of calls', { role: 'assistant', content: 'Yes.', tool_calls: [] }, /empty array/],
    ['no content at all', { role: 'assistant', content: null }, /no content/],
    ['a speaker with a space in its name', { role: 'assistant', content: 'Yes.', name: 'Help desk' }, /message name/],
    ['a long id', calling('a'.repeat(41), 'lookup'), /call id/],
    ['a name with a dot', calling('a', 'mcp.search'), /call name/],
  ])('refuses %s', async (_name, message, rule) => {
    expect(await refusalOf('/chat/completions', { messages: [user(), message] })).toMatch(rule);
  });
});

describe('Gemini', () => {
  const hi = { role: 'user', parts: [{ text: 'Hi' }] };
  const send = (body: object) => refusalOf('/models/m:generateContent', { contents: [hi], ...body });
  const calls = (...names: string[]) => ({ role: 'model', parts: names.map((name) => ({ functionCall: { name } })) });
  const results = (...names: string[]) => ({
    role: 'user',
    parts: names.map((name) => ({ functionResponse: { name, response: {} } })),
  });
  const declaring = (field: string, property: object) => ({
    tools: [{ functionDeclarations: [{ name: 'pay', [field]: { type: 'object', properties: { const: property } } }] }],
  });

  test.each<[string, object[], RegExp]>([
    ['a turn with no parts', [hi, { role: 'model', parts: [] }, hi], /at least one part/],
    ['a turn of empty text', [{ role: 'user', parts: [{ text: '' }] }], /only empty text/],
    ['a call as the first turn', [calls('a'), results('a')], /after a user turn/],
    ['results split over turns', [hi, calls('a', 'b'), results('a'), results('b')], /number of function responses/],
    ['results without ids out of call order', [hi, calls('a', 'b'), results('b', 'a')], /in the place of/],
  ])('refuses %s', async (_name, contents, rule) => {
    expect(await send({ contents })).toMatch(rule);
  });

  test.each([
    { exclusiveMinimum: 0 },
    { const: 'a' },
    { items: { propertyNames: {} } },
    { type: ['string', 'null'] },
    { enum: [1] },
  ])('takes %j only as JSON Schema', async (property) => {
    expect(await send(declaring('parameters', property))).toMatch(/pay\.parameters\.const/);
    expect(await send(declaring('parametersJsonSchema', property))).toBeUndefined();
  });

  test('accepts a property that is named like a keyword', async () => {
    expect(await send(declaring('parameters', { type: 'string' }))).toBeUndefined();
  });
});
