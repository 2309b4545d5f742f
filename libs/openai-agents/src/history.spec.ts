import { inOrder, resultItem } from './history.js';

test('stored calls that share an id each keep their result', () => {
  const call = { type: 'function_call', callId: 'call_0', name: 'lookup', arguments: '{}' } as const;
  const turn = (text: string) => [{ role: 'user', content: text } as const, call, resultItem(call, text)];
  const ids = inOrder([...turn('a'), ...turn('b')]).flatMap((item) => ('callId' in item ? item.callId : []));
  expect(ids).toEqual(['call_0', 'call_0', 'call_0_1', 'call_0_1']);
});
