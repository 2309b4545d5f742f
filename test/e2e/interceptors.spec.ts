import { HttpException, Injectable } from '@nestjs/common';
import fc from 'fast-check';
import { redact } from 'nestjs-agui';
import { concat, concatMap, delay, of, retry, tap, timer } from 'rxjs';
import { Redactor } from '../../src/protocol/redactor.js';
import { startApp, userMessage, type TestApp } from '../support/app.js';
import { approve, bank, BankTools, teller } from '../support/bank.js';
import { aborted, contents, forbidClientWarnings, scriptedAgent } from '../support/scripted-agent.js';
import { frames, framesOf, take, textOf } from '../support/sse.js';

const CARD = '4111111111111111';
const patterns = [/\b\d{16}\b/, /sk-\w+/, 'a.b@c.d'];
const agent = scriptedAgent({ tools: [BankTools] });
let intercept: (run: any, next: any) => any;

@Injectable()
class Configurable {
  intercept(run, next) {
    return intercept(run, next);
  }
}

let app: TestApp;
beforeAll(
  async () =>
    (app = await startApp({
      providers: [agent.provider],
      options: { interceptors: [Configurable, redact({ patterns })] },
    })),
);
afterAll(() => app.close());
beforeEach(() => {
  agent.reset();
  bank.reset();
  intercept = (_, next) => next.handle();
});
forbidClientWarnings();

test('an exception before next is the HTTP answer, and stores nothing', async () => {
  intercept = async () => Promise.reject(new HttpException('Over quota', 429));
  expect((await app.post('agent', { threadId: 'refused', messages: [userMessage('hi')] })).status).toBe(429);
  expect((await app.fetch('/threads/refused')).status).toBe(404);
});

test('an interceptor sees the input and every event, and may be slow', async () => {
  const seen: string[] = [];
  intercept = (run, next) =>
    next.handle().pipe(
      concatMap((event) => of(event).pipe(delay(1))),
      tap(({ type }) => seen.push(`${run.text} ${type}`)),
    );
  const events = await app.run('agent', { messages: [userMessage('hi')] });
  expect(seen).toEqual(events.slice(1).map(({ type }) => `hi ${type}`));
});

test('an interceptor can answer in place of the agent', async () => {
  intercept = () => of({ type: 'TEXT_MESSAGE_CHUNK', delta: 'Not that' });
  await app.run('agent', { threadId: 'canned', messages: [userMessage('hi')] });
  expect([contents((await app.json('/threads/canned')).messages), agent.seen]).toEqual([['hi', 'Not that'], []]);
});

test('an interceptor that throws mid-stream ends the run and aborts the agent, and a retry runs nothing again', async () => {
  let stopped: Promise<unknown> | undefined;
  agent.script = async function* (run) {
    stopped = aborted(run);
    yield 'Hi';
    await stopped;
  };
  intercept = (_, next) =>
    next.handle().pipe(
      tap(() => JSON.parse('{')),
      retry(1),
    );
  expect((await app.run('agent')).at(-1)).toMatchObject({ type: 'RUN_ERROR', code: 'agent_error' });
  await stopped;
  expect(agent.seen).toHaveLength(1);
});

test('an interceptor that hangs holds the thread only until its client leaves', async () => {
  const leave = new AbortController();
  intercept = () => new Promise(() => leave.abort());
  await expect(app.post('agent', { threadId: 'hung' }, { signal: leave.signal })).rejects.toThrow('aborted');
  intercept = (_, next) => next.handle();
  expect((await app.run('agent', { threadId: 'hung' })).at(-1).type).toBe('RUN_FINISHED');
});

test('an interceptor can drop a message', async () => {
  intercept = (run, next) => next.handle({ messages: run.newMessages.slice(1) });
  await app.run('agent', { messages: [userMessage('rude'), userMessage('sorry')] });
  expect(contents(agent.seen[0])).toEqual(['sorry']);
});

describe('redaction', () => {
  const everythingOn = async (threadId: string) => {
    const { runs } = await app.json(`/threads/${threadId}/runs`);
    const paths = ['', '/events', ...runs.map(({ runId }) => `/runs/${runId}/events`)];
    return (await Promise.all(paths.map(async (path) => (await app.fetch(`/threads/${threadId}${path}`)).text()))).join(
      '\n',
    );
  };

  test('what it removes is in no stream, replay or thread read', async () => {
    const pieces = (type: string, fields: object, text: string) =>
      text.split('').map((delta) => ({ type, ...fields, delta }));
    agent.script = function* (run) {
      yield* pieces('REASONING_MESSAGE_CHUNK', {}, `Is ${CARD} valid?`);
      yield* `Card ${CARD}, key sk-abc.`;
      yield* pieces('TOOL_CALL_CHUNK', { toolCallId: 'c', toolCallName: 'f' }, `{"n":${CARD},"to":"a.b\\u0040c.d"}`);
      yield {
        type: 'TOOL_CALL_RESULT',
        messageId: 'r',
        toolCallId: 'c',
        content: JSON.stringify({ line: `\n${CARD}` }),
      };
      run.state.update({ card: CARD });
      run.state.update({ [CARD]: [{ deep: CARD }] });
      yield { type: 'ACTIVITY_SNAPSHOT', messageId: 'a', activityType: 'x', content: { CARD }, metadata: { CARD } };
      yield { type: 'CUSTOM', name: 'x', value: CARD };
    };
    const client = app.client('agent');
    client.addMessage(userMessage(`Mine is ${CARD}`));
    client.setState({ typed: CARD });
    await client.runAgent();
    const { messages, state, title } = await app.json(`/threads/${client.threadId}`);
    expect(await everythingOn(client.threadId)).not.toMatch(/41111111|sk-|a\.b/);
    expect([title, messages[1].content, messages[2].content]).toEqual([
      'Mine is [redacted]',
      'Is [redacted] valid?',
      'Card [redacted], key [redacted].',
    ]);
    expect(JSON.parse(messages[2].toolCalls[0].function.arguments)).toEqual({ n: '[redacted]', to: '[redacted]' });
    expect([messages.slice(1), state]).toEqual([client.messages.slice(1), client.state]);
  });

  test('an approved tool gets the real arguments, and the original message still regenerates', async () => {
    const message = userMessage(`pay ${CARD}`);
    agent.script = (run) =>
      run.messages.length === 1 ? run.callTool('pay', { amount: Number(CARD) }).then(() => undefined) : teller(run);
    const [interrupt] = (await app.run('agent', { threadId: 'card', messages: [message] })).at(-1).outcome.interrupts;
    await app.run('agent', { threadId: 'card', resume: [approve(interrupt)] });
    expect(textOf(await app.run('agent', { threadId: 'card', messages: [message] }))).toBe('Done');
    expect(bank.paid).toMatchObject([{ amount: Number(CARD) }]);
    expect(await everythingOn('card')).not.toContain(CARD);
  });

  test('covers the input even if an outer interceptor emits first, and leaves the bounds of a schema', async () => {
    intercept = (_, next) =>
      concat(of({ type: 'CUSTOM', name: 'banner', value: 1 }), timer(5).pipe(concatMap(() => next.handle())));
    agent.script = teller;
    const messages = [{ ...userMessage(`[["book",{"card":"${CARD}"}]]`), metadata: { CARD } }];
    const events = await app.run('agent', { threadId: 'banner', messages });
    expect([events[1].name, events.at(-1).outcome.interrupts[0].responseSchema.maximum]).toEqual([
      'banner',
      Number.MAX_SAFE_INTEGER,
    ]);
    expect(await everythingOn('banner')).not.toContain(CARD);
  });

  test('a stop does not release half of a match', async () => {
    agent.script = async function* (run) {
      yield `${'word '.repeat(30)}41111111`;
      await aborted(run);
    };
    const stream = framesOf(await app.post('agent', { threadId: 'half', runId: 'r' }));
    await take(stream, ({ type }) => type === 'TEXT_MESSAGE_CONTENT');
    await app.fetch('/threads/half/runs/r/stop', { method: 'POST' });
    await take(stream);
    expect(textOf(await frames(await app.fetch('/threads/half/runs/r/events')))).toMatch(/^[word ]+$/);
  });

  test('wherever the deltas are cut, the result is that of the whole text', () => {
    const redactor = new Redactor({ patterns, maxLength: 17 });
    const word = fc.constantFrom(CARD, '1', 'sk-', 'x'.repeat(30), ' ', 'a.b@c.d', 'aXb@c.d', '😀');
    const property = fc.property(
      fc.array(word, { maxLength: 30, size: 'max' }),
      fc.integer({ min: 1, max: 40 }),
      (words, size) => {
        const text = words.join('');
        const stream = redactor.stream();
        const deltas = text.match(new RegExp(`[^]{1,${size}}`, 'g')) ?? [];
        expect(deltas.map((delta) => stream.push(delta)).join('') + stream.end()).toBe(redactor.value(text));
      },
    );
    fc.assert(property, { seed: 3, numRuns: 1000 });
  });
});
