import { randomUUID } from 'node:crypto';
import { jest } from '@jest/globals';
import { Logger } from '@nestjs/common';
import { AguiAgent, AguiTool, type AguiRun, type AguiToolCall } from 'nestjs-agui';
import { AguiClient } from 'nestjs-agui/client';
import { AguiCopilotKitModule } from 'nestjs-agui/copilotkit';
import { apiAt, startApp, userMessage } from '../support/app.js';
import { until } from '../support/sse.js';
import { crash, hang } from '../workers/support.js';
import { ownAnswer, payers, refusalOf, startPayments, withdrawal, type PaymentsApp } from './support.js';

const booked: unknown[] = [];

@AguiAgent({ name: 'booker', durable: true })
class Booker {
  async run(run: AguiRun): Promise<undefined> {
    if (run.messages.at(-1)!.role === 'user') await run.callTool('book');
  }

  @AguiTool({ description: 'Book', idempotent: true, needsApproval: { approvers: ['manager'] } })
  async book(_args: unknown, run: AguiRun, { approvedBy }: AguiToolCall) {
    if (booked.push(approvedBy) === 1) await hang(run.signal);
  }
}

let app: PaymentsApp;
beforeAll(async () => {
  app = await startPayments({ providers: [Booker], imports: [AguiCopilotKitModule.forRoot()] });
}, 120_000);
afterAll(() => app.close());

test("a manager's approval runs the call in a worker, as the thread's owner", async () => {
  const asked = await app.ask();
  expect(asked.interrupt).toMatchObject({ reason: 'tool_call', metadata: { approvers: ['manager', 'director'] } });
  expect(asked.interrupt.responseSchema).toBeUndefined();
  const client = new AguiClient({ url: app.url, headers: { authorization: `Bearer ${asked.tenant}/max-manager` } });
  const pending = {
    id: asked.id,
    agent: 'payer',
    tool: 'pay',
    args: asked.args,
    message: 'Pay 500?',
    editable: true,
    parameters: expect.objectContaining({ type: 'object' }),
    approvers: ['manager', 'director'],
    requestedBy: 'ann',
    status: 'pending',
    createdAt: expect.any(String),
  };
  expect(await client.listApprovals()).toEqual({ approvals: [pending] });
  expect(asked.paid()).toEqual([]);

  const decision = { status: 'approved', decidedBy: 'max-manager', reason: 'Fine' };
  expect(await client.decideApproval(asked.id, { approved: true, reason: 'Fine' })).toMatchObject(decision);
  const thread = await asked.after(2);
  expect(asked.paid()).toEqual([{ ...asked.args, user: 'ann', approvedBy: 'max-manager' }]);
  expect(thread).toMatchObject({ status: 'completed', interrupts: [], calls: [{ status: 'done', decision }] });
  expect(thread.messages.at(-1).content).toBe('Heard: paid 500');
  const { decidedAt } = thread.calls[0].decision;
  const times = { decidedAt, startedAt: expect.any(String), finishedAt: expect.any(String) };
  expect(await client.getApproval(asked.id)).toMatchObject({ ...decision, ...times, outcome: 'done' });
  expect((await client.listApprovals()).approvals).toEqual([]);
  expect((await client.listApprovals({ status: 'approved' })).approvals).toHaveLength(1);
  await expect(client.decideApproval(asked.id, { approved: false })).rejects.toMatchObject({ status: 409 });
});

test('a denial reaches the model with its reason', async () => {
  const asked = await app.ask();
  await asked.decide('max-manager', { approved: false, reason: 'No order', editedArgs: null });
  expect((await asked.after(2)).messages.at(-1).content).toMatch(/an approver denied this call. Reason: No order/);
  expect([asked.paid(), await asked.record()]).toMatchObject([[], { status: 'denied', outcome: undefined }]);
});

test('to the requester, a stranger, another tenant and a former manager, the approval does not exist', async () => {
  const asked = await app.ask({}, { id: 'meg-manager' });
  app.users.roles.set('old-manager', []);
  for (const id of ['meg-manager', 'sam', 'sam-clerk', 'old-manager', 'elsewhere/max-manager']) {
    const user = id.includes('/') ? id : `${asked.tenant}/${id}`;
    expect(await app.inbox(user, { status: 'all' })).toEqual([]);
    expect(await refusalOf(await app.fetch(`/approvals/${asked.id}`, { user }))).toEqual([404, 'approval_not_found']);
    expect(await refusalOf(await asked.decide(user))).toEqual([404, 'approval_not_found']);
  }
  expect((await asked.record()).status).toBe('pending');
});

test('the requester cannot answer, by any path, and can withdraw', async () => {
  const asked = await app.ask({}, { id: 'meg-manager' });
  const { threadId, message } = asked;
  const answer = ownAnswer(asked.id);
  for (const response of [
    await asked.post(answer),
    await asked.post(ownAnswer(asked.id, { approved: false })),
    await asked.post(answer, 'other'),
    await asked.post({ ...answer, messages: [message, userMessage('[]')] }),
  ])
    expect(await refusalOf(response)).toEqual([403, 'forbidden']);
  const copilotKit = apiAt(`${app.origin}/copilotkit/agent`);
  expect(await (await copilotKit.post('payer/run', { threadId, ...answer }, { user: asked.user })).text()).toContain(
    'someone else decides',
  );
  await app.workers.start({ user: app.users.userOf(asked.user) }, 'payer', answer, { threadId });
  expect((await app.settled(threadId, asked.user)).at(-1).error.code).toBe('forbidden');

  const disguised = { resume: [{ interruptId: asked.id, status: 'cancelled', payload: { approved: true } }] };
  expect(await (await asked.post(disguised)).text()).toContain('the user withdrew this call');
  expect(await refusalOf(await asked.decide('max-manager'))).toEqual([409, 'answer_too_late']);
  expect([asked.paid(), await asked.record()]).toMatchObject([[], { status: 'cancelled', decidedBy: 'meg-manager' }]);
});

test('the requester cannot edit a call of their own into one that needs approvers', async () => {
  const asked = await app.ask({ amount: 50 });
  const response = await asked.post(
    ownAnswer(asked.id, { approved: true, editedArgs: { ...asked.args, amount: 500 } }),
  );
  expect(await refusalOf(response)).toEqual([400, 'invalid_answer']);
  expect(asked.paid()).toEqual([]);
});

test('a regeneration and a deletion end the approval', async () => {
  const asked = await app.ask();
  await (await asked.post({ messages: [asked.message] })).text();
  expect((await asked.decide('max-manager')).status).toBe(409);
  const [again] = await app.inbox(`${asked.tenant}/max-manager`);
  await app.fetch(`/threads/${asked.threadId}`, { user: asked.user, method: 'DELETE' });
  expect((await asked.decide('max-manager', undefined, again.id)).status).toBe(409);
  expect((await asked.records()).map(({ status }) => status)).toEqual(['cancelled', 'superseded']);
});

describe('an edit', () => {
  test('that the approver could have approved runs', async () => {
    const asked = await app.ask();
    await asked.decide('max-manager', { approved: true, editedArgs: { ...asked.args, amount: 400 } });
    expect((await asked.after(2)).messages.at(-1).content).toBe('Heard: paid 400');
    expect(await asked.record()).toMatchObject({ args: { amount: 500 }, editedArgs: { amount: 400 }, outcome: 'done' });
  });

  test('that needs other approvers goes to them', async () => {
    const asked = await app.ask();
    await asked.decide('max-manager', { approved: true, editedArgs: { ...asked.args, amount: 5000 } });
    const [{ id }] = (await asked.after(2)).interrupts;
    expect([asked.paid(), await app.inbox(`${asked.tenant}/max-manager`)]).toEqual([[], []]);
    expect(await app.inbox(`${asked.tenant}/dee-director`)).toMatchObject([{ id, args: { amount: 5000 } }]);
    await asked.decide('dee-director', undefined, id);
    const thread = await asked.after(3);
    expect(thread.messages.at(-1).content).toBe('Heard: paid 5000');
    expect(JSON.parse(thread.messages[1].toolCalls[0].function.arguments).amount).toBe(5000);
    expect(thread.calls).toMatchObject([{ status: 'done', decision: { decidedBy: 'dee-director' } }]);
    expect(asked.paid()).toMatchObject([{ amount: 5000, approvedBy: 'dee-director' }]);
    expect((await asked.records()).map(({ outcome }) => outcome)).toEqual(['done', 'not_run']);
  });

  test('into arguments that may not be edited waits for an approval of its own', async () => {
    const asked = await app.ask();
    await asked.decide('max-manager', { approved: true, editedArgs: { ...asked.args, fixed: true } });
    await asked.after(2);
    expect(await asked.records()).toMatchObject([{ status: 'pending', editable: false }, { outcome: 'not_run' }]);
    expect(asked.paid()).toEqual([]);
  });

  test('that does not fit, or is not allowed, is refused and changes nothing', async () => {
    const [asked, fixed] = [await app.ask(), await app.ask({ fixed: true })];
    for (const response of [
      await asked.decide('max-manager', { approved: true, editedArgs: { amount: 'much' } }),
      await fixed.decide('max-manager', { approved: true, editedArgs: fixed.args }),
    ])
      expect(await refusalOf(response)).toEqual([400, 'invalid_answer']);
    expect([(await asked.record()).status, (await fixed.record()).status]).toEqual(['pending', 'pending']);
  });
});

test('bad input gets a 400 that names the field, and an id that is none a 404', async () => {
  const asked = await app.ask();
  const user = `${asked.tenant}/max-manager`;
  const messageOf = async (response: Response) => `${response.status} ${((await response.json()) as any).message}`;
  expect(await messageOf(await asked.decide(user, { approved: 'yes' }))).toMatch(/^400 approved/);
  expect(await messageOf(await asked.decide(user, {}))).toMatch(/^400 approved/);
  expect(await messageOf(await asked.decide(user, { approved: true, editedArgs: [] }))).toMatch(/^400 editedArgs/);
  expect(await messageOf(await app.fetch('/approvals?status=open', { user }))).toMatch(/^400 status/);
  expect(await messageOf(await app.fetch('/approvals?cursor=1', { user }))).toMatch(/^400 cursor/);
  expect((await app.fetch('/approvals/no%00ne', { user })).status).toBe(404);
  expect(await app.inbox(user, { status: ' Pending ' })).toHaveLength(1);
  const reason = 'a\u0000b \ud800';
  await asked.decide(user, { approved: false, reason }, asked.id.toUpperCase());
  expect((await asked.after(2)).calls[0].decision.reason).toBe(reason);
});

test('the inbox pages through the approvals of several roles, each once', async () => {
  const tenant = randomUUID();
  const ids: string[] = [];
  for (const amount of [500, 5000, 500, 5000, 500]) ids.unshift((await app.ask({ amount }, { tenant })).id);
  const caller = { user: app.users.userOf(`${tenant}/bea-manager-director`) };
  const seen: string[] = [];
  let cursor: string | undefined;
  do {
    const page = await app.agui.listApprovals(caller, { limit: 2, cursor });
    seen.push(...page.approvals.map(({ id }) => id));
    cursor = page.nextCursor;
  } while (cursor);
  expect(seen).toEqual(ids);
});

test('an approval expires with no request, and the model is told', async () => {
  const asked = await app.ask({ expiresInMs: 100 });
  expect((await asked.after(2)).messages.at(-1).content).toMatch(/the approval expired/);
  expect((await asked.decide('max-manager')).status).toBe(409);
  expect(await asked.record()).toMatchObject({ status: 'expired', decidedAt: asked.interrupt.expiresAt });
});

test('of two approvers and a withdrawal at once, one stands', async () => {
  for (let round = 0; round < 8; round++) {
    const asked = await app.ask();
    const withdrawn = asked.post(withdrawal(asked.id)).then((response) => response.text());
    await new Promise((resolve) => setTimeout(resolve, round));
    const answers = await Promise.all([asked.decide('max-manager'), asked.decide('dee-director'), withdrawn]);
    const winners = ['max-manager', 'dee-director'].filter((_, at) => (answers[at] as Response).ok);
    const { decision } = (await asked.after(2)).calls[0];
    expect(asked.paid().map(({ approvedBy }) => approvedBy)).toEqual(winners);
    expect(decision).toMatchObject({
      status: winners.length ? 'approved' : 'cancelled',
      decidedBy: winners[0] ?? 'ann',
    });
    expect(await asked.record()).toMatchObject(decision);
  }
});

test('the call does not run for a requester who has lost access, and the thread goes on later', async () => {
  const asked = await app.ask({}, { id: 'leaver' });
  app.users.gone.add('leaver');
  await asked.decide('max-manager');
  await until(async () => (await asked.record()).outcome === 'not_run');
  app.users.gone.clear();
  const thread = await asked.after(2);
  expect(thread).toMatchObject({ status: 'failed', interrupts: [], turns: [{ error: { code: 'forbidden' } }] });
  expect(thread.calls).toMatchObject([{ status: 'not_run', decision: { status: 'approved' } }]);
  await (await asked.post(ownAnswer(asked.id))).text();
  expect([asked.paid(), (await asked.thread()).status]).toEqual([[], 'completed']);
});

test.each(['payer', 'durable'])('a crash in the tool of %s leaves the outcome unknown', async (agent) => {
  const asked = await app.ask({ note: 'hang' }, { agent });
  await asked.decide('max-manager');
  await until(() => asked.paid().length);
  crash(asked.threadId);
  await asked.after(2);
  expect([asked.paid().length, (await asked.record()).outcome]).toEqual([1, 'unknown']);
});

test('an idempotent tool has its approver also when a durable run is continued', async () => {
  const threadId = randomUUID();
  const events = await app.run('booker', { threadId, messages: [userMessage('Book')] }, { user: 'acme/ann' });
  const { id } = events.at(-1).outcome.interrupts[0];
  await app.fetch(`/approvals/${id}`, { user: 'acme/max-manager', body: { approved: true } });
  await until(() => booked.length);
  crash(threadId);
  await until(async () => (await app.json(`/approvals/${id}`, { user: 'acme/max-manager' })).outcome === 'done');
  expect(booked).toEqual(['max-manager', 'max-manager']);
});

test('an expiry beyond the year 9999 is stored and read', async () => {
  const asked = await app.ask({ expiresInMs: 8.6e15 });
  expect(await app.inbox(`${asked.tenant}/max-manager`)).toMatchObject([{ status: 'pending' }]);
  expect((await asked.decide('max-manager')).status).toBe(200);
});

test('a list of approvers that names nobody fails the call', async () => {
  const asked = await app.ask({ amount: -1 });
  expect([asked.paid(), (await asked.thread()).calls]).toMatchObject([[], [{ status: 'failed' }]]);
});

test('without the workers module the call does not run, and the log names the fix', async () => {
  const { paid, providers } = payers(false);
  const plain = await startApp({ providers });
  const logged = jest.spyOn(Logger.prototype, 'error');
  try {
    const events = await plain.run('payer', { messages: [userMessage('[{"ref":"a","amount":500}]')] });
    expect(events.find(({ type }) => type === 'TOOL_CALL_RESULT').metadata).toEqual({ callStatus: 'not_run' });
    expect([paid, events.at(-1).outcome.type]).toEqual([[], 'success']);
    expect(logged.mock.calls.join()).toContain('AguiWorkersModule');
  } finally {
    logged.mockRestore();
    await plain.close();
  }
});
