import { parseRunInput } from './input.js';

const COUNT = 100_000;
const hello = { id: 'last', role: 'user', content: 'hi' };
const user = (part: object, count = COUNT) => ({ id: 'm', role: 'user', content: Array(count).fill(part) });
const parse = (messages: object[]) => parseRunInput({ threadId: 't', runId: 'r', messages }, 256);

function cpuTime(work: () => unknown) {
  const before = process.cpuUsage();
  work();
  return process.cpuUsage(before).user;
}

// Also fails if zod drops its abortEarly flag, which is not a documented one.
test.each([
  ['parts of one message', [user({ type: 'image', source: { type: 'data' } })], 'messages[0].content[0].source.value'],
  [
    'parts of many messages',
    Array(1000).fill({ id: 'm', role: 'tool', toolCallId: 'c', content: Array(100).fill({ type: 'text' }) }),
    'messages[0].content[0].text',
  ],
  [
    'tool calls',
    [{ id: 'm', role: 'assistant', toolCalls: Array(COUNT).fill({}) }, hello],
    'messages[0].toolCalls[0].id',
  ],
])('broken %s cost less to refuse than sound parts do to accept', (_, messages, path) => {
  const accepting = cpuTime(() =>
    parse([user({ type: 'image', source: { type: 'url', value: 'https://example.com' } })]),
  );
  expect(cpuTime(() => expect(() => parse(messages)).toThrow(path))).toBeLessThan(accepting);
});

test.each([null, undefined, 7])('a content of %s is refused with the types that it may have', (content) =>
  expect(() => parse([{ ...hello, content }])).toThrow('messages[0].content: expected string or array.'),
);
