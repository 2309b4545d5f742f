import { inspect } from 'node:util';
import { AguiInvokeError, AguiService } from 'nestjs-agui';
import { withdrawText } from 'nestjs-agui/adapter';
import { AguiTester } from 'nestjs-agui/testing';
import { z } from 'zod';
import { startApp, userMessage, type TestApp } from '../support/app.js';
import { aborted, gate, scriptedAgent } from '../support/scripted-agent.js';

const alice = { user: { id: 'alice' } };
const agent = scriptedAgent();
const schema = z.object({ total: z.number(), due: z.iso.date().transform((text) => new Date(text)) });
const booking = { total: 12, due: '2027-03-01' };
const usage = [{ inputTokens: 3, outputTokens: 4 }];
const finishing = (result: unknown) => (run: any, context: any) => {
  context.addUsage(usage[0]);
  return ['Booked.', { type: 'RUN_FINISHED', threadId: run.threadId, runId: run.runId, result }];
};
const message = (messageId: string, delta: string) => [
  { type: 'TEXT_MESSAGE_START', messageId, role: 'assistant' },
  { type: 'TEXT_MESSAGE_CONTENT', messageId, delta },
  { type: 'TEXT_MESSAGE_END', messageId },
];
const asking = async (run: any) => `Got ${await run.ask({ message: 'Sure?', responseSchema: { type: 'boolean' } })}`;
const thrown = new Error('The ledger password is wrong');
async function* failing() {
  yield 'So far';
  throw thrown;
}

let app: TestApp;
let agui: AguiService;
beforeAll(async () => {
  app = await startApp({ providers: [agent.provider, AguiTester] });
  agui = app.nest.get(AguiService);
});
beforeEach(() => agent.reset());
afterAll(() => app.close());

describe('invoke', () => {
  test("gives the text, the usage and the schema's output", async () => {
    agent.script = finishing(booking);
    const turn = await agui.invoke(alice, 'agent', 'Book it', { schema });
    expect(turn).toMatchObject({ status: 'completed', text: 'Booked.', interrupts: [], usage });
    expect(turn.result?.due.getUTCFullYear()).toBe(2027);
    expect((await agui.invoke(alice, 'agent', 'Book it')).result).toEqual(booking);
  });

  test('checks the last message of an agent that gives no result', async () => {
    agent.script = () => [
      ...message('a', 'One moment.'),
      ...message('b', `\`\`\`json\r\n${JSON.stringify(booking)}\r\n\`\`\`\n`),
    ];
    expect((await agui.invoke(alice, 'agent', 'Book it', { schema })).result?.total).toBe(12);
    agent.script = () => 'yes\n';
    expect((await agui.invoke(alice, 'agent', 'Paid?', { schema: z.enum(['yes', 'no']) })).result).toBe('yes');
    await expect(agui.invoke(alice, 'agent', 'Book it', { schema })).rejects.toThrow(/gave no result, and its text/);
  });

  test('names the field of a result that does not fit', async () => {
    agent.script = finishing({ ...booking, total: 'twelve' });
    await expect(agui.invoke(alice, 'agent', 'Book it', { schema })).rejects.toMatchObject({
      code: 'invalid_result',
      message: expect.stringMatching(/^The result of "agent" does not fit the schema: total: /),
    });
  });

  test('leaves out text that was taken back, and gives a long one whole', async () => {
    const long = 'word '.repeat(60_000);
    agent.script = () => [...message('a', 'Leaked'), withdrawText('a'), ...message('b', long)];
    expect((await agui.invoke(alice, 'agent', 'Hi')).text === long).toBe(true);
  });

  test('a run that waits has interrupts, and no result to check', async () => {
    agent.script = asking;
    const turn = await agui.invoke(alice, 'agent', 'Book it', { schema });
    expect([turn.status, turn.result, turn.interrupts]).toMatchObject([
      'interrupted',
      undefined,
      [{ message: 'Sure?' }],
    ]);
  });

  test('a failure has its code and cause, which no client gets', async () => {
    agent.script = failing;
    const error = await agui.invoke(alice, 'agent', 'Hi', { threadId: 'failed' }).catch((caught) => caught);
    expect(error).toBeInstanceOf(AguiInvokeError);
    expect([error.code, error.threadId, error.text, error.cause]).toEqual(['agent_error', 'failed', 'So far', thrown]);
    expect(inspect(error)).not.toContain('So far');
    expect(await (await app.post('agent', { messages: [userMessage('Hi')] })).text()).not.toContain('password');
  });

  test('a stop, a deletion and a signal each end it', async () => {
    const begin = async (threadId: string, signal?: AbortSignal) => {
      const started = gate<any>();
      agent.script = (run) => (started.open(run), aborted(run).then(() => undefined));
      const ended = agui.invoke(alice, 'agent', 'Hi', { threadId, signal }).catch((error) => error);
      return { ended, run: await started.opened };
    };
    const stopped = await begin('stopped');
    await agui.stop(alice, 'stopped');
    expect(await stopped.ended).toMatchObject({ code: 'cancelled', message: expect.stringContaining('(stop)') });
    const deleted = await begin('deleted');
    await agui.deleteThread(alice, 'deleted');
    expect(await deleted.ended).toMatchObject({ code: 'cancelled', message: expect.stringContaining('(deleted)') });
    const controller = new AbortController();
    const signalled = await begin('signalled', controller.signal);
    controller.abort(thrown);
    expect([await signalled.ended, signalled.run.signal.aborted]).toEqual([thrown, true]);
  });

  test('the same ids replay a run, and the same thread continues', async () => {
    agent.script = finishing(booking);
    const ids = { threadId: 'again', runId: 'r' };
    const first = await agui.invoke(alice, 'agent', 'Book it', ids);
    expect(await agui.invoke(alice, 'agent', 'Book it', ids)).toEqual(first);
    await agui.invoke(alice, 'agent', 'Book it', { threadId: 'again' });
    expect(agent.seen.map(({ length }) => length)).toEqual([1, 3]);
  });

  test('a refusal comes before any run', async () => {
    await expect(agui.invoke(alice, 'nobody', 'Hi')).rejects.toMatchObject({ code: 'agent_not_found' });
    await expect(agui.invoke(alice, 'agent', undefined!)).rejects.toThrow('text must be a string');
    await expect(agui.invoke(alice, 'agent', 'Hi', { schema: {} as any })).rejects.toThrow('Standard Schema');
    await expect(agui.invoke(alice, 'agent', 'Hi', { signal: AbortSignal.abort(thrown) })).rejects.toBe(thrown);
    expect(agent.seen).toEqual([]);
  });
});

describe('the test kit', () => {
  const thread = () => app.nest.get(AguiTester).thread('agent', 'alice');

  test("gives a run's result, usage and the cause of its error", async () => {
    agent.script = finishing(booking);
    expect(await thread().send('Hi')).toMatchObject({ result: booking, usage, cause: undefined });
    agent.script = failing;
    const { error, cause } = await thread().send('Hi');
    expect([error, cause]).toEqual([{ code: 'agent_error', message: 'The agent failed.' }, thrown]);
  });

  test("another user's run leaves the owner's interrupts to answer", async () => {
    const owned = thread();
    agent.script = asking;
    await owned.send('Hi');
    agent.script = (run) => `${run.user.id} sees ${run.messages.length}`;
    expect((await owned.as('bob').send('Hi')).text).toBe('bob sees 1');
    agent.script = asking;
    expect((await owned.as({ id: 'alice' }).answer(true)).text).toBe('Got true');
    expect(() => owned.answer(true)).toThrow('no interrupt');
  });
});
