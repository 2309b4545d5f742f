import { messagesSnapshot } from './snapshot.js';

const long = 'é'.repeat(5 * 2 ** 20);
const call = (id: string, args: string) => ({ id, type: 'function', function: { name: 'f', arguments: args } });
const snapshotOf = (messages: any[]) => messagesSnapshot(messages, '/agui', 't');

test('large arguments and activities become excerpts, but not the arguments of an open call', () => {
  const open = call('open', JSON.stringify({ text: 'x'.repeat(9000) }));
  const { messages } = snapshotOf([
    { id: 'a', role: 'assistant', toolCalls: [call('c', JSON.stringify({ long })), open] },
    { id: 'r', role: 'tool', toolCallId: 'c', content: 'ok' },
    { id: 'v', role: 'activity', activityType: 'plan', content: { long } },
  ]) as any;
  expect(JSON.stringify(messages).length).toBeLessThan(20_000);
  expect(messages.map(({ metadata }: any) => metadata?.excerpts)).toEqual([
    [{ index: 1, url: '/agui/threads/t/attachments/a/1' }],
    undefined,
    [{ index: 0, url: '/agui/threads/t/attachments/v/0' }],
  ]);
  expect(messages[0].toolCalls[1]).toEqual(open);
});

test('a snapshot that cannot hold every message says so', () => {
  const all = Array.from({ length: 3000 }, (_, id) => ({ id: `${id}`, role: 'user', content: 'x'.repeat(3000) }));
  const snapshot = snapshotOf(all);
  expect(JSON.stringify(snapshot).length).toBeLessThan(8.1 * 2 ** 20);
  expect(snapshot.metadata).toEqual({ hasOlderMessages: true });
  expect(snapshot.messages[0]).toMatchObject({ role: 'system', content: expect.stringContaining('not shown') });
  expect(snapshot.messages.at(-1)).toEqual(all.at(-1));
});
