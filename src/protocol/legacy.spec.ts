import { RunAgentInputSchema } from '@ag-ui/core/schemas';
import { EventSchemas as events57 } from 'agui-client-0.0.57';
import { EventSchemas as events59 } from 'agui-client-0.0.59';
import fc from 'fast-check';
import { legacyTranslator, upgradeLegacyInput } from './legacy.js';

const ids = { threadId: 't', runId: 'r' };
const withParts = (...content) => ({ ...ids, messages: [{ id: 'm', role: 'user', content }] });
const upgradedParts = (...parts) =>
  RunAgentInputSchema.parse(upgradeLegacyInput(withParts(...parts))).messages[0].content;
const image = { type: 'image', source: { type: 'data', value: 'AAAA', mimeType: 'image/png' } };

describe('upgradeLegacyInput', () => {
  it.each([
    [{ mimeType: 'image/png', data: 'AAAA' }, 'image', 'data', 'AAAA'],
    [{ mimeType: 'Audio/wav', url: 'https://example.com/a' }, 'audio', 'url', 'https://example.com/a'],
    [{ mimeType: 'video/mp4', data: 'AAAA', url: 'https://example.com/v' }, 'video', 'data', 'AAAA'],
    [{ mimeType: 'application/pdf', id: 'file-1', data: null }, 'document', 'file', 'file-1'],
  ])('turns the binary part %j into a media part', (fields, type, sourceType, value) => {
    expect(upgradedParts({ type: 'binary', filename: 'a', ...fields })).toEqual([
      { type, source: { type: sourceType, value, mimeType: fields.mimeType }, metadata: { filename: 'a' } },
    ]);
  });

  it('keeps one copy of an attachment that is sent in both forms', () => {
    expect(upgradedParts({ type: 'binary', mimeType: 'image/png', data: 'AAAA' }, image)).toEqual([image]);
  });

  it('leaves a binary part with no content for validation to refuse', () => {
    expect(() =>
      upgradedParts({ type: 'binary', mimeType: 'image/png', id: null }, { type: 'text', text: 'a' }),
    ).toThrow('value');
  });

  it('removes a null answer and keeps nulls inside one', () => {
    const resume = [
      { interruptId: 'a', status: 'cancelled', payload: null },
      { interruptId: 'b', status: 'resolved', payload: { note: null } },
    ];
    expect(RunAgentInputSchema.parse(upgradeLegacyInput({ ...ids, messages: [], resume })).resume).toStrictEqual([
      { interruptId: 'a', status: 'cancelled' },
      resume[1],
    ]);
  });

  it('returns the same object when nothing is old', () => {
    const body = withParts(image);
    expect(upgradeLegacyInput(body)).toBe(body);
  });

  it('takes any JSON and never changes its argument', () => {
    const json = fc.jsonValue({ maxDepth: 2 });
    const listOf = (item) => fc.oneof(json, fc.array(fc.oneof(json, item)));
    const part = fc.record({ type: fc.constant('binary'), mimeType: json, data: json, url: json, source: json });
    const request = fc.record({
      messages: listOf(fc.record({ content: listOf(part) })),
      resume: listOf(fc.record({ payload: json })),
    });
    fc.assert(
      fc.property(fc.oneof(json, request), (body) => {
        const before = JSON.stringify(body);
        upgradeLegacyInput(body);
        expect(JSON.stringify(body)).toBe(before);
      }),
      { seed: 7, numRuns: 200 },
    );
  });
});

describe('legacyTranslator', () => {
  /** Translates one stream, and checks it against the schemas of both old clients. */
  function translate(...events) {
    const translated = events.map(legacyTranslator());
    for (const event of translated) for (const schema of [events57, events59]) schema.parse(event);
    return translated;
  }
  const finished = (outcome, rest?) => ({ type: 'RUN_FINISHED', ...ids, outcome, ...rest });

  it.each([
    { type: 'TEXT_MESSAGE_CONTENT', messageId: 'm', delta: 'a', subagentRunId: 's' },
    { type: 'TOOL_CALL_RESULT', messageId: 'm', toolCallId: 'c', content: 'done' },
    { type: 'MESSAGES_SNAPSHOT', messages: withParts(image).messages },
    { type: 'STEP_STARTED', stepName: 'plan' },
    finished(undefined),
    finished({ type: 'success' }),
    finished({ type: 'interrupt', interrupts: [{ id: 'i', reason: 'tool_call' }] }),
  ])('returns the same object for %j', (event) => {
    expect(translate(event)[0]).toBe(event);
  });

  it('reports a stopped run as an error, with its usage', () => {
    const usage = [{ inputTokens: 3 }];
    expect(translate(finished({ type: 'cancelled' }, { usage }))).toMatchObject([
      { type: 'RUN_ERROR', code: 'cancelled', usage },
    ]);
  });

  it('moves pending calls into the metadata', () => {
    expect(translate(finished({ type: 'success', pendingToolCallIds: ['c'] }, { metadata: { a: 1 } }))).toEqual([
      finished({ type: 'success' }, { metadata: { a: 1, pendingToolCallIds: ['c'] } }),
    ]);
  });

  it("moves an interrupt's expiry into its metadata", () => {
    const expiresAt = '2030-01-01T00:00:00.000Z';
    const [event] = translate(finished({ type: 'interrupt', interrupts: [{ id: 'i', reason: 'input', expiresAt }] }));
    expect(event.outcome.interrupts).toEqual([{ id: 'i', reason: 'input', metadata: { expiresAt } }]);
  });

  it('sends a result in parts as text, or as JSON if it holds media', () => {
    const text = [
      { type: 'text', text: 'a' },
      { type: 'text', text: 'b' },
    ];
    const [plain, media, snapshot] = translate(
      { type: 'TOOL_CALL_RESULT', messageId: 'm', toolCallId: 'c', content: text },
      { type: 'TOOL_CALL_RESULT', messageId: 'n', toolCallId: 'd', content: [image] },
      { type: 'MESSAGES_SNAPSHOT', messages: [{ id: 'm', role: 'tool', toolCallId: 'c', content: text }] },
    );
    expect([plain.content, JSON.parse(media.content), snapshot.messages[0].content]).toEqual(['ab', [image], 'ab']);
  });

  it('sends a file handle in a form that comes back unchanged', () => {
    const part = { type: 'document', source: { type: 'file', value: 'file-1', mimeType: 'application/pdf' } };
    const [snapshot] = translate({ type: 'MESSAGES_SNAPSHOT', messages: withParts(part).messages });
    expect(upgradedParts(...snapshot.messages[0].content)).toEqual([part]);
  });

  it.each([
    ['SUBAGENT_STARTED', { subagentRunId: 's', name: 'researcher' }],
    ['SUBAGENT_FINISHED', { subagentRunId: 's', result: 1 }],
    ['SUBAGENT_ERROR', { subagentRunId: 's', message: 'Failed' }],
  ])('wraps %s in a custom event', (type, value) => {
    expect(translate({ type, ...value })).toEqual([{ type: 'CUSTOM', name: type, value }]);
  });

  it('numbers a step only while its name is open elsewhere', () => {
    const step = (type, subagentRunId?) => ({ type: `STEP_${type}`, stepName: 'plan', subagentRunId });
    const events = translate(
      step('STARTED'),
      step('STARTED', 'a'),
      step('STARTED', 'b'),
      step('FINISHED'),
      step('FINISHED', 'a'),
      step('STARTED', 'a'),
      step('FINISHED', 'b'),
    );
    expect(events.map((event) => event.stepName).join()).toBe('plan,plan (2),plan (3),plan,plan (2),plan,plan (3)');
  });
});
