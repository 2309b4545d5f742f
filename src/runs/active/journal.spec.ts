import fc from 'fast-check';
import { joinCompactly, splitEvents } from '../../sessions/event-lines.js';
import { Journal } from './journal.js';

const text = fc.oneof(fc.string({ unit: 'binary', maxLength: 4 }), fc.constantFrom('"delta":"', '+', '\n', '\\'));
const messageId = fc.constantFrom('a', 'delta', '"delta":"');
const event = fc.oneof(
  {
    weight: 6,
    arbitrary: fc.tuple(messageId, text).map(([id, delta]) => ({ type: 'TEXT_MESSAGE_CONTENT', messageId: id, delta })),
  },
  text.map((delta) => ({ type: 'TOOL_CALL_ARGS', toolCallId: 'a', delta })),
);
/** A number starts a write of at most that size, or confirms the one under way. */
const steps = fc.array(fc.oneof({ weight: 4, arbitrary: event }, fc.nat(400)), { maxLength: 60, size: 'max' });

it('gives chunks that each read back as their events, wherever they are cut', () => {
  const property = fc.property(steps, fc.boolean(), (given, isEncrypted) => {
    const journal = new Journal();
    const sent: string[] = [];
    const stored: string[] = [];
    let writing: any;
    const confirm = () => {
      const events = splitEvents(isEncrypted ? joinCompactly(writing.lines) : writing.lines.join('\n'));
      expect(writing.events).toEqual(events);
      stored.push(...events);
      journal.confirm(writing);
      writing = undefined;
    };
    for (const step of given) {
      if (typeof step === 'object') {
        const { id, json } = journal.add(step as any);
        expect([id, json]).toEqual([sent.push(json), JSON.stringify(step)]);
      } else if (writing) confirm();
      else writing = journal.chunk(step);
      expect(journal.unwrittenSize).toBe(sent.slice(stored.length).join('').length);
    }
    while ((writing ??= journal.chunk())) confirm();
    expect(stored).toEqual(sent);
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});

it('keeps the type and the id of a series of deltas once', () => {
  const journal = new Journal();
  for (const delta of 'abc') journal.add({ type: 'TEXT_MESSAGE_CONTENT', messageId: 'm', delta } as any);
  expect(journal.chunk()!.lines!.slice(1)).toEqual(['+b"}', '+c"}']);
});
