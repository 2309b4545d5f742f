import { randomUUID } from 'node:crypto';
import { jest } from '@jest/globals';
import { Logger, UseGuards } from '@nestjs/common';
import { AguiAgent } from 'nestjs-agui';
import { startApp, userMessage, type TestApp } from '../support/app.js';
import { approve, bank, BankTools, teller } from '../support/bank.js';
import { aborted, contents, forbidClientWarnings, gate, scriptedAgent } from '../support/scripted-agent.js';
import { framesOf, frames, take, textOf, until } from '../support/sse.js';

const agent = scriptedAgent({ tools: [BankTools] });
const plain = scriptedAgent({ name: 'plain' });

@UseGuards({ canActivate: (context) => context.switchToHttp().getRequest().user.id === 'root' })
@AguiAgent({ name: 'guarded' })
class GuardedAgent {
  run() {
    return 'In';
  }
}

let app: TestApp;
let threadId: string;
beforeAll(async () => {
  const on = { enabled: true, agents: ['agent'] };
  app = await startApp({
    providers: [agent.provider, plain.provider, GuardedAgent],
    options: { clientTools: on, state: on, clientContext: on },
  });
});
afterAll(() => app.close());
beforeEach(() => {
  threadId = randomUUID();
  bank.reset();
  agent.reset();
  agent.script = teller;
});
forbidClientWarnings();

const tools = ['pick', 'locate'].map((name) => ({ name, description: name }));
const read = () => app.json(`/threads/${threadId}`);
const send = (input: object, options?: object) => app.run('agent', { threadId, ...input }, options);
const calling = (...calls: unknown[][]) => userMessage(JSON.stringify(calls));
const call = (...calls: unknown[][]) => send({ messages: [calling(...calls)], tools });
const results = (events: any[]): string[] =>
  events.filter(({ type }) => type === 'TOOL_CALL_RESULT').map(({ content }) => content);
const interruptsOf = (events: any[]) => events.at(-1).outcome.interrupts;
const pending = async (...amounts: number[]) =>
  interruptsOf(await call(...amounts.map((amount) => ['pay', { amount }])));
const amounts = () => bank.paid.map(({ amount }) => amount);

describe('server tools', () => {
  test('run in the scope of the request, as its user', async () => {
    const events = await send({ messages: [calling(['pay', { amount: 1 }])] }, { headers: { 'x-device': 'phone' } });
    expect(results(events)).toEqual(['{"paid":1}']);
    expect(bank.paid).toEqual([{ amount: 1, user: 'alice', device: 'phone', toolCallId: events[1].toolCallId }]);
  });

  test.each([
    [{ amount: -1 }, 'amount'],
    ['{"amount":', 'JSON object'],
    ['', 'JSON object'],
  ])('%j runs nothing, and goes back as an error', async (args, named) => {
    expect(results(await call(['pay', args]))).toEqual([
      expect.stringMatching(new RegExp(`^Invalid arguments.*${named}`)),
    ]);
    expect(bank.paid).toEqual([]);
  });

  test('show an error only if it is a 4xx exception', async () => {
    expect(results(await call(['break', { safely: true }], ['break', { safely: false }]))).toEqual([
      'Error: The account is closed',
      'Error: the tool failed.',
    ]);
  });

  test('and agents obey their guards', async () => {
    expect(
      results(await send({ messages: [calling(['pay', { amount: 50 }])] }, { headers: { 'x-suspended': '1' } })),
    ).toEqual(['Error: You may not do this.']);
    expect(await (await app.post('guarded')).json()).toMatchObject({ statusCode: 403, code: 'forbidden' });
    expect(textOf(await app.run('guarded', {}, { user: 'root' }))).toBe('In');
  });

  test('report progress, and their activities return on reload', async () => {
    bank.during = async ({ emit }) => {
      emit({ type: 'ACTIVITY_SNAPSHOT', messageId: 'p', activityType: 'progress', content: { done: 0 } } as any);
      emit({
        type: 'ACTIVITY_DELTA',
        messageId: 'p',
        activityType: 'progress',
        patch: [{ op: 'replace', path: '/done', value: 1 }],
      } as any);
      emit({ type: 'RAW', event: 'off by default' } as any);
      emit({ type: 'RUN_ERROR', message: 'not for a tool to say' } as any);
    };
    const events = await call(['pay', { amount: 1 }]);
    expect(events.map(({ type }) => type)).not.toContain('RAW');
    expect(contents((await read()).messages).slice(1)).toEqual(['pay', { done: 1 }, '{"paid":1}', 'Done']);
  });

  test('a stop during a slow tool leaves a result for every call', async () => {
    bank.during = (run) =>
      bank.paid.length === 2 ? aborted(run).then(() => new Promise(() => {})) : Promise.resolve();
    const stream = framesOf(
      await app.post('agent', { threadId, messages: [calling(['pay', { amount: 1 }], ['pay', { amount: 2 }])] }),
    );
    await take(stream, ({ type }) => type === 'TOOL_CALL_RESULT');
    await stream.return(undefined);
    await send({ messages: [userMessage('next')] });
    expect(contents(agent.seen[1]).slice(1)).toEqual([
      'pay+pay',
      '{"paid":1}',
      expect.stringContaining('Outcome unknown'),
      'next',
    ]);
  });

  test('the state and context tools work, and the context is stored nowhere else', async () => {
    const input = {
      state: { a: 1 },
      context: [{ description: 'page', value: 'cart' }],
      forwardedProps: { secret: 'PROPS' },
    };
    const updates = (text: string) => ['update_agui_state', { updates: text }];
    await send({ ...input, messages: [calling(updates('{"b":2}'))] });
    const events = await send({
      ...input,
      state: {},
      messages: [calling(['get_agui_state'], ['get_agui_context'], updates('[1]'))],
    });
    expect(results(events).sort()).toEqual([
      expect.stringContaining('JSON object'),
      JSON.stringify(input.context),
      '{"a":1,"b":2}',
    ]);
    expect(JSON.stringify([await read(), agent.seen])).not.toContain('PROPS');
    expect(results(await send({ ...input, messages: [calling(['get_forwarded_props'])] }))).toEqual([
      '{"secret":"PROPS"}',
    ]);
    expect((await app.json('/agents/plain/capabilities')).tools.items).toEqual([]);
  });
});

describe('frontend tools', () => {
  const answer = (toolCallId: string, content: string) => ({ id: randomUUID(), role: 'tool', toolCallId, content });

  test('wait beside a server tool, across a reload, and are answered in any order', async () => {
    const events = await call(['pay', { amount: 1 }], ['pick', {}], ['locate', {}]);
    const [pick, locate] = events.at(-1).outcome.pendingToolCallIds;
    expect(results(events)).toEqual(['{"paid":1}']);
    expect((await read()).pendingToolCallIds).toEqual([pick, locate]);
    expect((await send({ messages: [answer(locate, 'here')] })).at(-1).outcome.pendingToolCallIds).toEqual([pick]);
    expect(agent.seen).toHaveLength(1);
    await send({ messages: [answer(locate, 'FORGED'), answer(pick, 'red')] });
    expect(contents(agent.seen[1]).slice(1)).toEqual(['pay+pick+locate', '{"paid":1}', 'red', 'here']);
  });

  test('are "not answered" when the user moves on, for the client too', async () => {
    const client = app.client('agent', { threadId });
    client.addMessage(calling(['pick', {}]));
    await client.runAgent({ tools });
    client.addMessage(userMessage('never mind'));
    await client.runAgent({ tools });
    expect(contents(agent.seen[1]).slice(1)).toEqual(['pick', expect.stringContaining('Not answered'), 'never mind']);
    expect((await read()).messages).toEqual(client.messages);
  });

  test('cannot shadow a server tool', async () => {
    const events = await send({
      messages: [calling(['pay', { amount: 1 }])],
      tools: [{ name: 'pay', description: '' }],
    });
    expect(results(events)).toEqual(['{"paid":1}']);
  });

  test('are ignored when the option is off, with one log line', async () => {
    const warn = jest.spyOn(Logger.prototype, 'warn');
    plain.script = (_, context) => JSON.stringify(context.tools);
    expect([textOf(await app.run('plain', { tools })), textOf(await app.run('plain', { tools }))]).toEqual([
      '[]',
      '[]',
    ]);
    expect(warn.mock.calls).toEqual([[expect.stringContaining('clientTools')]]);
    warn.mockRestore();
  });
});

describe('approvals', () => {
  test("run the tool in the approver's request, and client and store agree", async () => {
    const client = app.client('agent', { threadId });
    client.addMessage(calling(['pay', { amount: 50 }]));
    await client.runAgent();
    expect(client.pendingInterrupts).toMatchObject([
      { reason: 'tool_call', message: 'Pay 50?', responseSchema: { required: ['approved'] } },
    ]);
    expect((await read()).interrupts).toEqual(client.pendingInterrupts);
    expect((await frames(await app.fetch(`/threads/${threadId}/events`))).at(-1)!.event.outcome.interrupts).toEqual(
      client.pendingInterrupts,
    );
    expect(bank.paid).toEqual([]);
    client.headers['x-device'] = 'laptop';
    await client.runAgent({ resume: [approve(client.pendingInterrupts[0])] });
    expect(bank.paid).toMatchObject([{ amount: 50, device: 'laptop' }]);
    expect(await read()).toMatchObject({ messages: client.messages, interrupts: [] });
  });

  test('route answers by id: approve, edit, deny and cancel', async () => {
    const [a, b, c, d] = await pending(10, 20, 30, 40);
    const resume = [
      { interruptId: d.id, status: 'cancelled' },
      approve(c, { approved: false, reason: 'Too much' }),
      approve(b, { approved: true, editedArgs: { amount: 21 } }),
      approve(a, { approved: true, reason: null, editedArgs: null }),
    ];
    expect(results(await send({ resume }))).toEqual([
      '{"paid":10}',
      '{"paid":21}',
      expect.stringContaining('Too much'),
      expect.stringContaining('denied'),
    ]);
    expect(amounts()).toEqual([10, 21]);
    expect(agent.seen[1][3].content).toContain('changed the arguments to {"amount":21}');
  });

  test.each([
    [undefined],
    [{ approved: 'yes' }],
    [{ approved: true, editedArgs: { amount: -1 } }],
    [{ approved: true, editedArgs: 'x' }],
  ])('refuse the answer %j, which can be corrected', async (payload) => {
    const [interrupt] = await pending(50);
    expect(
      await (await app.post('agent', { threadId, resume: [{ ...approve(interrupt), payload }] })).json(),
    ).toMatchObject({ statusCode: 400, code: 'invalid_answer' });
    await send({ resume: [approve(interrupt)] });
    expect(amounts()).toEqual([50]);
  });

  test('run the stored arguments, and take no tool message for an answer', async () => {
    const [interrupt] = await pending(50);
    const [user, assistant] = (await read()).messages;
    assistant.toolCalls[0].function.arguments = '{"amount":5000}';
    const messages = [
      user,
      assistant,
      { id: 'placeholder', role: 'tool', toolCallId: interrupt.toolCallId, content: '{"approved":true}' },
    ];
    expect(interruptsOf(await send({ messages }))).toEqual([interrupt]);
    expect(bank.paid).toEqual([]);
    await send({ messages, resume: [approve(interrupt)] });
    expect((await read()).messages.filter(({ role }) => role === 'tool')).toMatchObject([
      { id: 'placeholder', content: '{"paid":50}' },
    ]);
  });

  test('refuse a misspelt edit instead of running the call as it was', async () => {
    const [interrupt] = await pending(50);
    const answer = (fields: object) => [{ ...approve(interrupt), payload: { approved: true, ...fields } }];
    await expect(send({ resume: answer({ editArgs: { amount: 5 } }) })).rejects.toThrow(/editArgs is not known/);
    expect(bank.paid).toEqual([]);
    await send({ resume: answer({ editedArgs: { amount: 5 }, comment: null }) });
    expect(bank.paid).toHaveLength(1);
  });

  test('check the guards again on resume, and belong to their agent', async () => {
    const resume = [approve((await pending(50))[0])];
    expect(await (await app.post('plain', { threadId, resume })).json()).toMatchObject({ code: 'invalid_answer' });
    expect(results(await send({ resume }, { headers: { 'x-suspended': '1' } }))).toEqual([
      'Error: You may not do this.',
    ]);
    expect(bank.paid).toEqual([]);
  });

  test('a new message calls no model, re-sends the call, and is kept for the resume', async () => {
    const [first, second] = await pending(10, 20);
    const events = await send({ messages: [userMessage('hurry')], resume: [approve(first)] });
    expect(interruptsOf(events)).toEqual([second]);
    expect(events).toContainEqual(expect.objectContaining({ type: 'TOOL_CALL_START', toolCallId: second.toolCallId }));
    expect(agent.seen).toHaveLength(1);
    await send({ resume: [approve(second)] });
    expect(contents(agent.seen[1]).slice(1)).toEqual(['pay+pay', '{"paid":10}', '{"paid":20}', 'hurry']);
  });

  test('an expired one blocks nothing and runs nothing', async () => {
    const [interrupt] = interruptsOf(await call(['pay', { amount: 50, withinMs: -1 }]));
    expect((await read()).interrupts).toEqual([]);
    const events = await send({ messages: [userMessage('next')], resume: [approve(interrupt)] });
    expect([results(events), textOf(events), bank.paid]).toEqual([[expect.stringContaining('expired')], 'Done', []]);
  });

  test('a repeated resume continues after a failure, and afterwards only returns snapshots', async () => {
    const [interrupt] = await pending(50);
    agent.script = () => Promise.reject(new Error('model down'));
    expect((await send({ resume: [approve(interrupt)] })).at(-1).type).toBe('RUN_ERROR');
    agent.script = teller;
    expect(textOf(await send({ resume: [approve(interrupt, { approved: false })] }))).toBe('Done');
    expect(contents(agent.seen[2]).slice(1)).toEqual(['pay', '{"paid":50}']);
    const repeat = await send({ runId: 'again', resume: [approve(interrupt)] });
    expect(repeat).toMatchObject([
      { runId: 'again' },
      { messages: (await read()).messages },
      { type: 'STATE_SNAPSHOT' },
      { type: 'RUN_FINISHED' },
    ]);
    expect([(await app.json(`/threads/${threadId}/runs`)).runs.length, amounts()]).toEqual([3, [50]]);
  });

  test('a disconnect does not abort the approved tool', async () => {
    const [interrupt] = await pending(50);
    const release = gate();
    let wasAborted: boolean | undefined;
    bank.during = (run) => release.opened.then(() => (wasAborted = run.signal.aborted));
    const stream = framesOf(await app.post('agent', { threadId, resume: [approve(interrupt)] }));
    await stream.next();
    await stream.return(undefined);
    expect((await app.post('agent', { threadId, resume: [approve(interrupt)] })).status).toBe(409);
    release.open();
    await until(async () => !(await read()).activeRunId);
    expect([wasAborted, contents((await read()).messages).at(-1)]).toEqual([false, '{"paid":50}']);
  });

  test('regenerating keeps the approved call and its result', async () => {
    const client = app.client('agent', { threadId });
    client.addMessage(calling(['pay', { amount: 50 }]));
    await client.runAgent();
    await client.runAgent({ resume: [approve(client.pendingInterrupts[0])] });
    for (const _ of [1, 2]) {
      client.setMessages(client.messages.slice(0, 1));
      await client.runAgent();
      expect(contents(client.messages).slice(1)).toEqual(['pay', '{"paid":50}', 'Done']);
      expect((await read()).messages).toEqual(client.messages);
    }
    expect(amounts()).toEqual([50]);
  });
});

describe('questions', () => {
  test('a tool asks twice, and a bad answer can be corrected', async () => {
    const [row] = interruptsOf(await call(['book', {}]));
    expect(row).toMatchObject({ message: 'Row?', responseSchema: { type: 'integer' } });
    expect(await (await app.post('agent', { threadId, resume: [approve(row, 'one')] })).json()).toMatchObject({
      code: 'invalid_answer',
    });
    const [seat] = interruptsOf(await send({ resume: [approve(row, 12)] }));
    expect(seat.message).toBe('Seat?');
    const events = await send({ resume: [approve(seat, 'C')] });
    expect([results(events), textOf(events)]).toEqual([['12C'], 'Done']);
  });

  test('an approved tool cannot ask, since that would run it again', async () => {
    bank.during = (run) => run.ask({ message: 'Sure?', responseSchema: {} });
    expect(results(await send({ resume: [approve((await pending(50))[0])] }))).toEqual(['Error: the tool failed.']);
  });

  test('an agent asks, and gets the first answer again if its continuation failed', async () => {
    let failures = 1;
    agent.script = async (run) => {
      const city = await run.ask({ message: 'City?', responseSchema: { type: 'string' } });
      if (failures-- > 0) throw new Error('down');
      return `${run.text} in ${city}`;
    };
    const [question] = interruptsOf(await send({ messages: [userMessage('Rain')] }));
    await send({ resume: [approve(question, 'Oslo')] });
    expect(textOf(await send({ resume: [approve(question, 'Rome')] }))).toBe('Rain in Oslo');
  });

  test("an agent's own interrupts get unique ids, and their answers come back under its own", async () => {
    const closing = {
      type: 'RUN_FINISHED',
      threadId: '',
      runId: '',
      outcome: { type: 'interrupt', interrupts: [{ id: 'q', reason: 'confirm' }] },
    };
    agent.script = (run) => [JSON.stringify(run.resume), closing];
    const [first] = interruptsOf(await send({ messages: [userMessage('go')] }));
    const [second] = interruptsOf(await send({ resume: [approve(first, 1)] }));
    expect(second.id).not.toBe(first.id);
    expect(JSON.parse(textOf(await send({ resume: [approve(second, 2)] })))).toEqual([
      { interruptId: 'q', status: 'resolved', payload: 2 },
    ]);
  });
});
