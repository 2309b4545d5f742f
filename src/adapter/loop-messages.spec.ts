import { pairResults, resultMessage, type LoopMessage } from './loop-messages.js';

const call = (toolCallId: string, more = {}): LoopMessage => ({
  role: 'assistant',
  content: [{ type: 'tool-call', toolCallId, ...more }],
});
const result = (toolCallId: string, text: string) => resultMessage({ toolCallId, toolName: 'tool' }, text, false);
const user: LoopMessage = { role: 'user', content: 'Meanwhile' };

describe('pairResults', () => {
  test('moves a late result in front of what was said meanwhile', () => {
    expect(pairResults([call('a'), user, result('a', 'late')])).toEqual([call('a'), result('a', 'late'), user]);
  });

  test("puts a step's results in the order of its calls", () => {
    const both = {
      role: 'assistant',
      content: [call('a'), call('b')].flatMap(({ content }) => content),
    } as LoopMessage;
    const [, results] = pairResults([both, result('b', 'at once'), result('a', 'late')]);
    expect(results.content).toMatchObject([{ toolCallId: 'a' }, { toolCallId: 'b' }]);
  });

  test('keeps results apart when a provider uses an id again', () => {
    const messages = [call('a'), result('a', 'first'), call('a'), result('a', 'second')];
    expect(pairResults(messages)).toEqual(messages);
  });

  test('drops a second result, and one for a call that the provider ran', () => {
    const hosted = call('b', { providerExecuted: true });
    const messages = [call('a'), result('a', 'first'), result('a', 'second'), hosted, result('b', 'unknown')];
    expect(pairResults(messages)).toEqual([call('a'), result('a', 'first'), hosted]);
  });
});
