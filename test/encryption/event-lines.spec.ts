import fc from 'fast-check';
import { joinCompactly, splitEvents } from '../../src/sessions/event-lines.js';

test('any events come back as they were joined', () => {
  const text = fc.constantFrom('', '+', '\n+', '"delta":"', 'a');
  const event = fc.record({ messageId: text, delta: fc.oneof(text, fc.record({ delta: text })) }, { requiredKeys: [] });
  const lists = fc.array(
    event.map((value) => JSON.stringify(value)),
    { minLength: 1 },
  );
  fc.assert(
    fc.property(lists, (events) => {
      expect(splitEvents(joinCompactly(events))).toEqual(events);
      expect(splitEvents(events.join('\n'))).toEqual(events);
    }),
    { seed: 1, numRuns: 500 },
  );
});

test('a run of deltas takes little more than its text', () => {
  const json = JSON.stringify({ type: 'TEXT_MESSAGE_CONTENT', messageId: 'message', delta: 'token' });
  expect(joinCompactly([json, json, json])).toBe(`${json}\n+token"}\n+token"}`);
});
