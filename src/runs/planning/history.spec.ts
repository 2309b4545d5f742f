import { frameworkCapabilities } from '../../adapter/framework-adapter.js';
import { tidyAttachments } from '../../protocol/attachments.js';
import { modelHistory } from './history.js';

const user = (content: unknown) => ({ id: 'u', role: 'user', content });
const reply = (content: string, ...calls: (string | object)[]) => ({
  id: 'a',
  role: 'assistant',
  content,
  toolCalls: calls.map((call) => ({
    type: 'function',
    function: { name: 'pay', arguments: '{}' },
    ...(typeof call === 'string' ? { id: call } : call),
  })),
});
const result = (toolCallId: string, content = `of ${toolCallId}`) => ({ id: 't', role: 'tool', toolCallId, content });
const thought = (content: string) => ({ id: 'r', role: 'reasoning', content });
const file = (type: string, mimeType: string, bytes: string | Buffer = 'x', filename?: string) => ({
  type,
  source: { type: 'data', mimeType, value: Buffer.from(bytes).toString('base64') },
  metadata: { filename },
});

function run(input: object[], output: object[], { aliases, refusedAccount, ...fields }: any = {}) {
  const stored = { messages: output, framework: 'f', aliases, refusedAccount };
  return {
    run: { agent: 'a', status: 'completed', input: { messages: input }, output: stored, ...fields },
    messages: [...input, ...output],
    whole: true,
  };
}
const native = '{"items":["kept"]}';
const failed = (code: string) => ({ status: 'failed', error: { code, message: '' } });

const entries = (branch: any[], added: any[] = [user('Next')]) =>
  modelHistory(branch, added, { agent: 'a', framework: 'f', capabilities: frameworkCapabilities() });
const messages = (branch: any[], added?: any[]): any[] => entries(branch, added).flatMap((entry) => entry.messages);
const contents = (branch: any[], added?: any[]) => messages(branch, added).map(({ content }) => content);
const ids = (list: any[]) => list.flatMap((each) => each.toolCallId ?? each.toolCalls?.map(({ id }: any) => id) ?? []);

test('no content is blank', () => {
  const image = file('image', 'image/png');
  const branch = [run([user(' ')], [reply('\n\n')]), run([user([{ type: 'text', text: '' }, image])], [])];
  expect(contents([...branch, run([], [reply(' ', 'c'), result('c')])])).toEqual([
    '[Empty message]',
    [image],
    undefined,
    'of c',
    'Next',
  ]);
});

test('reasoning stays only before a reply', () => {
  const output = [thought('Kept'), thought(''), reply('', 'c'), result('c'), thought('Cut'), reply(' ')];
  expect(contents([run([user('Hi')], output)])).toEqual(['Hi', 'Kept', undefined, 'of c', 'Next']);
});

test('results are in call order, also one that came after an approval', () => {
  const paused = [run([user('Pay')], [reply('', 'large', 'small', 'third'), result('third'), result('small')])];
  expect(contents(paused, [result('large'), user('Next')]).slice(2)).toEqual([
    'of large',
    'of small',
    'of third',
    'Next',
  ]);
});

test('late results follow the native items that hold their calls, under the ids of the provider', () => {
  const paused = run([user('Pay')], [reply('', 'x', 'y')], { native, aliases: { x: 'call_0' } });
  const [, kept, late] = entries([paused], [result('y'), result('x')]);
  expect([kept.items, ids(late.messages)]).toEqual([['kept'], ['call_0', 'y']]);
});

test('a plain call gives way to a native one with its id', () => {
  const stopped = run([user('One')], [reply('', 'call_0'), result('call_0')]);
  const kept = run([user('Two')], [reply('', 'x'), result('x')], { native, aliases: { x: 'call_0' } });
  const [first, ...rest] = ids(messages([stopped, kept]));
  expect(first).not.toBe('call_0');
  expect(rest).toEqual([first, 'call_0', 'call_0']);
});

test.each(['functions.weather:0', 'x'.repeat(41)])('the id %s becomes safe, unless its agent waits for it', (id) => {
  const call = { id, function: { name: 'mcp.search', arguments: '' } };
  const asked = run([user('Hi')], [reply('', call)]);
  const [, made, answer] = messages([asked, run([result(id)], [reply('Done.')])]);
  expect(made.toolCalls).toMatchObject([{ id: answer.toolCallId, function: { name: 'mcp_search', arguments: '{}' } }]);
  expect(answer).toMatchObject({ toolCallId: expect.stringMatching(/^[\w-]{1,40}$/), toolName: 'mcp_search' });
  expect(ids(messages([asked], [result(id)]))).toEqual([id, id]);
  expect(ids(messages([run([user('Hi')], [reply('', call)], { agent: 'b' })], [result(id)]))).not.toContain(id);
});

test('a call that the provider ran is left out, and a stored image is not shown as text', () => {
  const hosted = { id: 'h', metadata: { providerExecuted: true } };
  const output = [reply('', hosted, 'old'), result('h'), result('old', `{"result":"iVBORw0KGgo${'A'.repeat(2e7)}"}`)];
  const shown = messages([run([user('Draw')], output)]);
  expect([ids(shown), shown[2].content]).toEqual([['old', 'old'], '{"result":"[image]"}']);
});

test('an attachment that only another agent takes is named', () => {
  const [[part]] = contents([run([user([file('audio', 'audio/wav')])], [reply('Heard.')], { agent: 'b' })]);
  expect(part.text).toBe('[Attached audio, left out: this agent does not take it]');
});

describe('after a failed run', () => {
  const image = file('image', 'image/png');
  const isSent = (...endings: object[]) => {
    const branch = endings.map((ending, index) => run([user(index === 0 ? [image] : 'Again')], [], ending));
    return contents(branch)[0][0] === image;
  };

  test.each(['rate_limited', 'provider_unavailable', 'run_lost', 'remote_unreachable'])('%s keeps an image', (code) =>
    expect(isSent(failed(code))).toBe(true),
  );

  test('a refused key keeps it, and a refused request does not', () => {
    expect(isSent({ ...failed('provider_refused'), refusedAccount: true })).toBe(true);
    expect(isSent(failed('provider_refused'))).toBe(false);
  });

  test('an image that no model has answered goes when a later request is refused', () => {
    expect(isSent(failed('rate_limited'), failed('provider_refused'))).toBe(false);
    expect(isSent({ status: 'cancelled' }, failed('provider_refused'))).toBe(false);
  });

  test('a message that a filter blocked goes once the user writes again', () => {
    const branch = [
      run([user('Fine')], [], failed('rate_limited')),
      run([user('Bad')], [], failed('content_filtered')),
    ];
    expect(contents(branch)).toEqual(['Fine', '[Message left out: a filter blocked it]', 'Next']);
    expect(contents(branch, [])).toEqual(['Fine', 'Bad']);
  });
});

test.each([
  file('document', 'Text/CSV; charset=UTF-8', '\uFEFFKöln;7 €'),
  file('document', 'text/plain', Buffer.from('\uFEFFKöln;7 €', 'utf16le')),
  file('document', 'application/vnd.ms-excel', Buffer.from('Köln;7 \x80', 'latin1'), 'stock.CSV'),
  file('document', 'application/ld+json', 'Köln;7 €'),
  { type: 'document', source: { type: 'url', value: `data:text/plain,${encodeURIComponent('Köln;7 €')}` } },
])('the text file $source.mimeType is read as text', (part) => {
  const [[{ text }]] = contents([], [tidyAttachments(user([part]) as any)]);
  expect(text.split('\n')).toEqual([expect.stringMatching(/^\[Attached file /), 'Köln;7 €', '[End of the file]']);
});
