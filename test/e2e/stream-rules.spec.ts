import fc from 'fast-check';
import { EMPTY, Observable, of } from 'rxjs';
import { ConflictException } from '@nestjs/common';
import { EventType } from '@ag-ui/core';
import { startApp, userMessage, type TestApp } from '../support/app.js';
import { forbidClientWarnings, scriptedAgent } from '../support/scripted-agent.js';
import { textOf } from '../support/sse.js';

const agent = scriptedAgent();
let app: TestApp;
beforeAll(async () => (app = await startApp({ providers: [agent.provider], options: { rawEvents: true } })));
afterAll(() => app.close());
forbidClientWarnings();

const types = (events: any[]) => events.map(({ type }) => type);
const runOf = (output: unknown) => {
  agent.script = () => output;
  return app.run('agent', { messages: [userMessage('hi')] });
};

const id = fc.constantFrom('a', 'b', 'c', 'user-0', '');
const maybe = <T>(value: fc.Arbitrary<T>) =>
  fc.oneof(
    { weight: 3, arbitrary: fc.constant(undefined) },
    { weight: 1, arbitrary: fc.constant(null) },
    { weight: 3, arbitrary: value },
  );
const text = fc.constantFrom('x', 'yz', '', '\0', '\ud83d', '\ude00', '{"a":', '\r\n');
const value = fc.constantFrom<any>(null, 1, 'v', {}, { a: { b: 1 } }, { a: [1, 2], b: null }, [1], new Date(0));
const pointer = fc.constantFrom(
  '',
  '/a',
  '/b',
  '/a/b',
  '/a/0',
  '/a/-',
  '/a/9',
  '/constructor',
  '/constructor/x',
  '/__proto__/x',
  'a',
);
const patch = fc.array(
  fc.record({
    op: fc.constantFrom('add', 'add', 'replace', 'remove', 'move', 'copy', 'test'),
    path: pointer,
    from: pointer,
    value,
  }),
  { maxLength: 2 },
);
const owner = fc.constantFrom('s1', 's2');
const call = fc.record({ id, type: fc.constant('function'), function: fc.constant({ name: 'f', arguments: '{}' }) });
const message = fc.record({
  id,
  role: fc.constantFrom('assistant', 'user', 'system', 'tool', 'reasoning'),
  content: text,
  toolCallId: id,
  toolCalls: maybe(fc.array(call, { maxLength: 2 })),
});
const outcome = fc.constantFrom<any>(
  { type: 'success', pendingToolCallIds: ['a', 'z'] },
  { type: 'cancelled' },
  { type: 'later' },
  { type: 'interrupt', interrupts: [] },
);

const FIELDS: Record<EventType, Record<string, fc.Arbitrary<unknown>>> = {
  RUN_STARTED: { threadId: id, runId: id },
  RUN_FINISHED: { threadId: id, runId: id, outcome: maybe(outcome), result: maybe(value) },
  RUN_ERROR: { message: text, code: maybe(text) },
  STEP_STARTED: { stepName: id },
  STEP_FINISHED: { stepName: id },
  TEXT_MESSAGE_START: { messageId: id, role: maybe(fc.constantFrom('assistant', 'user', 'robot')), name: maybe(text) },
  TEXT_MESSAGE_CONTENT: { messageId: id, delta: text },
  TEXT_MESSAGE_END: { messageId: id },
  TEXT_MESSAGE_CHUNK: { messageId: maybe(id), delta: maybe(text) },
  TOOL_CALL_START: { toolCallId: id, toolCallName: text, parentMessageId: maybe(id) },
  TOOL_CALL_ARGS: { toolCallId: id, delta: text },
  TOOL_CALL_END: { toolCallId: id },
  TOOL_CALL_CHUNK: { toolCallId: maybe(id), toolCallName: maybe(text), delta: maybe(text) },
  TOOL_CALL_RESULT: {
    messageId: id,
    toolCallId: id,
    content: fc.oneof(text, value, fc.constant([{ type: 'text', text: 't', extra: 1 }])),
  },
  REASONING_START: { messageId: id },
  REASONING_END: { messageId: id },
  REASONING_MESSAGE_START: { messageId: id },
  REASONING_MESSAGE_CONTENT: { messageId: id, delta: text },
  REASONING_MESSAGE_END: { messageId: id },
  REASONING_MESSAGE_CHUNK: { messageId: maybe(id), delta: maybe(text) },
  REASONING_ENCRYPTED_VALUE: { subtype: fc.constantFrom('message', 'tool-call'), entityId: id, encryptedValue: text },
  STATE_SNAPSHOT: { snapshot: value },
  STATE_DELTA: { delta: patch },
  MESSAGES_SNAPSHOT: { messages: fc.array(message, { maxLength: 3 }) },
  ACTIVITY_SNAPSHOT: { messageId: id, activityType: text, content: value, replace: maybe(fc.boolean()) },
  ACTIVITY_DELTA: { messageId: id, activityType: text, patch },
  SUBAGENT_STARTED: {
    subagentRunId: owner,
    name: text,
    parentSubagentRunId: maybe(owner),
    parentToolCallId: maybe(id),
  },
  SUBAGENT_FINISHED: { subagentRunId: owner, result: maybe(value) },
  SUBAGENT_ERROR: { subagentRunId: owner, message: text },
  RAW: { event: value },
  CUSTOM: { name: text, value: maybe(value) },
};
const common = {
  subagentRunId: maybe(owner),
  timestamp: maybe(fc.constant(1.5)),
  metadata: maybe(fc.constant({ k: 1 })),
  unknown: maybe(value),
};
const anything = fc.oneof(
  ...Object.entries(FIELDS).map(([type, fields]) => ({
    weight: type.startsWith('RUN_') ? 1 : /^(TEXT|TOOL|ACTIVITY)/.test(type) ? 20 : 8,
    arbitrary: fc.record({ type: fc.constant(type), ...common, ...fields }).map((event) => ({ ...event })),
  })),
  { weight: 10, arbitrary: fc.constantFrom<any>('said', null, 7, {}, { type: 'NEW_KIND' }) },
);

test('the real client accepts any sequence of events, and ends up with the stored messages and state', async () => {
  const turn = fc.record({ events: fc.array(anything, { maxLength: 60, size: 'max' }), throws: fc.boolean() });
  const property = fc.asyncProperty(fc.array(turn, { minLength: 1, maxLength: 3 }), async (turns) => {
    const client = app.client('agent');
    for (const [index, { events, throws }] of turns.entries()) {
      agent.script = function* () {
        yield* events;
        if (throws) throw new Error('broken');
      };
      const received: any[] = [];
      client.addMessage(userMessage('hi', `user-${index}`));
      await client.runAgent({}, { onEvent: ({ event }) => void received.push(event) });

      expect(received[0]).toMatchObject({ type: 'RUN_STARTED', threadId: client.threadId });
      expect(
        types(received)
          .filter((type) => type.startsWith('RUN_'))
          .slice(1),
      ).toEqual([received.at(-1).type]);
      const stored = await app.json(`/threads/${client.threadId}`);
      expect(stored.messages).toEqual(client.messages);
      expect(stored.state).toEqual(client.state);
      expect(new Set(stored.messages.map((entry: any) => entry.id)).size).toBe(stored.messages.length);
      expect((console.warn as any).mock.calls).toEqual([]);
    }
  });
  await fc.assert(property, {
    seed: Number(process.env.AGUI_SEED ?? 1),
    numRuns: Number(process.env.AGUI_RUNS ?? 150),
  });
}, 300_000);

test('an agent that throws mid-message gives one RUN_ERROR, without the detail', async () => {
  const events = await runOf(
    (async function* () {
      yield 'Half';
      throw new Error('password=hunter2');
    })(),
  );
  expect(events.filter(({ type }) => type.startsWith('RUN_')).slice(1)).toEqual([
    { type: 'RUN_ERROR', code: 'agent_error', message: 'The agent failed.' },
  ]);
  expect(textOf(events)).toBe('Half');
});

test('the message of a 4xx exception reaches the client', async () => {
  const events = await runOf(
    new Observable((subscriber) => subscriber.error(new ConflictException('The order is closed'))),
  );
  expect(events.at(-1)).toEqual({ type: 'RUN_ERROR', code: 'http_409', message: 'The order is closed' });
});

test('a source that starts a run and ends without closing it is stored as failed', async () => {
  const events = await runOf(of({ type: 'RUN_STARTED', threadId: 't', runId: 'r' }, 'Half'));
  expect(events.at(-1)).toMatchObject({ type: 'RUN_ERROR', code: 'stream_cut' });
  expect((await app.json(`/threads/${events[0].threadId}/runs`)).runs[0].status).toBe('failed');
});

test('empty deltas are dropped, and an empty source succeeds', async () => {
  const events = await runOf([
    { type: 'TEXT_MESSAGE_CONTENT', messageId: 'm', delta: 'Hi' },
    { type: 'TEXT_MESSAGE_CONTENT', messageId: 'm', delta: '' },
  ]);
  expect(types(events)).toEqual([
    'RUN_STARTED',
    'TEXT_MESSAGE_START',
    'TEXT_MESSAGE_CONTENT',
    'TEXT_MESSAGE_END',
    'RUN_FINISHED',
  ]);
  expect(types(await runOf(EMPTY))).toEqual(['RUN_STARTED', 'RUN_FINISHED']);
});

test('interleaved calls are tracked by id, share one parent, and have their results right behind it', async () => {
  const events = await runOf([
    { type: 'TOOL_CALL_START', toolCallId: '1', toolCallName: 'one', parentMessageId: null },
    { type: 'TOOL_CALL_START', toolCallId: '2', toolCallName: 'two' },
    ...[
      ['1', '{"a"'],
      ['2', '{"b"'],
      ['1', ':1}'],
      ['2', ':2}'],
    ].map(([toolCallId, delta]) => ({ type: 'TOOL_CALL_ARGS', toolCallId, delta })),
    { type: 'TOOL_CALL_RESULT', messageId: 'r1', toolCallId: '1', content: 'first' },
    'Meanwhile',
    { type: 'TOOL_CALL_RESULT', messageId: 'r2', toolCallId: '2', content: 'second' },
  ]);
  const { messages } = await app.json(`/threads/${events[0].threadId}`);
  expect(messages.slice(1)).toMatchObject([
    {
      toolCalls: [
        { id: '1', function: { arguments: '{"a":1}' } },
        { id: '2', function: { arguments: '{"b":2}' } },
      ],
    },
    { id: 'r1' },
    { id: 'r2' },
    { content: 'Meanwhile' },
  ]);
});

test("an agent's snapshot adds what it has not said, and never its system prompt", async () => {
  const messages = [
    { id: 'u', role: 'user', content: 'hi' },
    { id: 's', role: 'system', content: 'MARKER' },
    { id: 'x', role: 'assistant', content: 'Said' },
    { id: 'y', role: 'assistant', content: 'New' },
  ];
  const events = await runOf(['Said', { type: 'MESSAGES_SNAPSHOT', messages }]);
  expect(textOf(events)).toBe('SaidNew');
  expect(JSON.stringify(events)).not.toContain('MARKER');
});
