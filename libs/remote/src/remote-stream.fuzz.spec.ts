import { AbstractAgent } from '@ag-ui/client';
import { EventType, type AGUIEvent, type RunAgentInput } from '@ag-ui/core';
import { Logger } from '@nestjs/common';
import fc from 'fast-check';
import { from } from 'rxjs';
import { AguiRunError } from '../../../src/index.js';
import { EventStreamReader } from './event-stream-reader.js';
import { remoteLimits, type RemoteOptions } from './options.js';
import { RemoteReply } from './remote-reply.js';
import { RunSequence } from './run-sequence.js';

const seeded = { seed: 20270102, numRuns: 400 };
const input: RunAgentInput = {
  threadId: 't',
  runId: 'r',
  messages: [{ id: 'question', role: 'user', content: 'Hi' }],
  tools: [{ name: 'a', description: '' }],
  context: [],
};

function read(chunks: Iterable<Buffer>, receive: (event: unknown) => void, options?: RemoteOptions) {
  const reader = new EventStreamReader({ limits: remoteLimits(options), receive });
  for (const chunk of chunks) reader.feed(chunk);
}

const receiver = () => new RunSequence(input, new RemoteReply(input, () => {})).receive;

function* cut(bytes: Buffer, sizes: number[]) {
  for (let at = 0, turn = 0; at < bytes.length; turn++) yield bytes.subarray(at, (at += sizes[turn % sizes.length]));
}

const sizes = fc.array(fc.integer({ min: 1, max: 40 }), { minLength: 1 });
const id = fc.constantFrom('a', 'b', 'question', '', '__proto__');
const mostly = (value: fc.Arbitrary<unknown>) =>
  fc.oneof({ weight: 30, arbitrary: value }, { weight: 1, arbitrary: fc.jsonValue({ maxDepth: 2 }) });
const role = fc.constantFrom('assistant', 'assistant', 'system', 'user', 'tool', 'reasoning', null);
const toolCalls = fc.array(
  fc.record({ id, type: fc.constant('function'), function: fc.record({ name: id, arguments: id }) }),
  { maxLength: 2 },
);
// State and activities are left to the run's own rules, and a closing event comes at the end.
const types = Object.values(EventType).filter((type) => !/^(STATE|ACTIVITY|RUN_(FINISHED|ERROR))/.test(type));
const untidyEvent = fc.record({
  type: mostly(fc.constantFrom(...types, 'THINKING_START', 'THINKING_TEXT_MESSAGE_CONTENT', 'THINKING_END')),
  ...Object.fromEntries(
    ['messageId', 'toolCallId', 'toolCallName', 'entityId', 'stepName', 'name', 'message'].map((k) => [k, mostly(id)]),
  ),
  parentMessageId: mostly(fc.option(id)),
  subagentRunId: mostly(fc.constantFrom(null, null, null, 's')),
  role: mostly(role),
  delta: mostly(fc.string({ unit: 'binary', maxLength: 3 })),
  content: mostly(id),
  messages: mostly(fc.array(fc.record({ id, role, content: id, toolCallId: id, toolCalls }), { maxLength: 3 })),
});

beforeAll(() => Logger.overrideLogger(false));

test('reads the same events from every legal framing, however the bytes are cut', () => {
  const frame = fc.record({
    event: fc.record({ type: fc.string({ unit: 'grapheme' }), value: fc.jsonValue({ maxDepth: 2 }) }),
    noise: fc.subarray([': comment', 'id: 7', 'event: other', 'retry: soon', 'unknown']),
    prefix: fc.constantFrom('data:', 'data: '),
    indent: fc.constantFrom(0, 1),
    eol: fc.constantFrom('\n', '\r\n', '\r'),
  });
  const property = fc.property(fc.array(frame), fc.constantFrom('', '\uFEFF'), sizes, (frames, mark, cuts) => {
    const body = frames.map(({ event, noise, prefix, indent, eol }) => {
      const data = JSON.stringify(event, null, indent).split('\n');
      return [...noise, ...data.map((line) => prefix + line), '', ''].join(eol);
    });
    const seen: unknown[] = [];
    read(cut(Buffer.from(mark + body.join('')), cuts), (event) => void seen.push(event));
    expect(JSON.stringify(seen)).toBe(JSON.stringify(frames.map(({ event }) => event)));
  });
  fc.assert(property, seeded);
});

test('meets any bytes with events or a safe error', () => {
  const piece = fc.oneof(
    fc.uint8Array({ maxLength: 8 }),
    fc.constantFrom('data: ', '\n\n', '\r', ':', '{', '[DONE]', 'null'),
    untidyEvent.map((event) => `data: ${JSON.stringify(event)}\n\n`),
  );
  const outcomes = new Set<string>();
  const property = fc.property(fc.array(piece), sizes, (pieces, cuts) => {
    const bytes = Buffer.concat(pieces.map((each) => Buffer.from(each)));
    try {
      read(cut(bytes, cuts), receiver(), { maxEventLength: 400 });
      outcomes.add('read');
    } catch (error) {
      expect(error).toBeInstanceOf(AguiRunError);
      outcomes.add((error as AguiRunError).code);
    }
  });
  fc.assert(property, seeded);
  expect(outcomes).toEqual(new Set(['read', 'remote_invalid', 'remote_too_large']));
});

test("makes a run that the stock client accepts out of any events, with nothing in the system's or user's voice", async () => {
  let calls = 0;
  const property = fc.asyncProperty(fc.array(untidyEvent, { size: 'medium', maxLength: 25 }), async (events) => {
    const emitted: AGUIEvent[] = [];
    const reply = new RemoteReply(input, (event) => emitted.push(event));
    const runs = new RunSequence(input, reply);
    for (const event of events) runs.receive(JSON.parse(JSON.stringify(event)));
    runs.receive({ type: 'RUN_FINISHED', threadId: 't', runId: 'r' });
    runs.end();
    // A result for a call of an earlier run is passed on unchecked.
    const checked = emitted.filter((event) => event.type !== EventType.TOOL_CALL_RESULT);

    const client = new (class extends AbstractAgent {
      run = () => from([{ type: EventType.RUN_STARTED, threadId: 't', runId: 'r' }, ...checked, reply.closing!]);
    })();
    await client.runAgent();
    for (const { role } of [...client.messages, ...reply.messages]) {
      expect(['assistant', 'reasoning', 'tool']).toContain(role);
    }
    for (const call of reply.calls) expect(call.function.name).toBe('a');
    calls += reply.calls.length;
  });
  await fc.assert(property, seeded);
  expect(calls).toBeGreaterThan(0);
});

test.each([
  ['one line', 'x', 'maxEventLength'],
  ['one event', 'data: x\n', 'maxEventLength'],
  ['comments', ':\r', 'maxResponseBytes'],
  ['events', 'data: {"type":"TEXT_MESSAGE_CHUNK","delta":"x"}\n\n', 'maxResponseBytes'],
] as const)('stops reading endless bytes of %s at its limit', (_, unit, limit) => {
  const limits = { maxEventLength: 10_000, maxResponseBytes: 200_000 };
  const chunk = Buffer.from(unit.repeat(100));
  let fed = 0;
  function* endless() {
    for (; fed < 10 * limits.maxResponseBytes; fed += chunk.length) yield chunk;
  }
  expect(() => read(endless(), receiver(), limits)).toThrow(
    expect.objectContaining({ cause: expect.objectContaining({ message: expect.stringContaining(limit) }) }),
  );
  expect(fed).toBeLessThanOrEqual(limit === 'maxEventLength' ? 4 * limits[limit] : limits[limit]);
});
