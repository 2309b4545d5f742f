import { randomUUID } from 'node:crypto';
import { EventType } from '@ag-ui/core';
import { AguiAgent, AguiTool, redact, type AguiInterceptor, type AguiRun, type DataSubject } from 'nestjs-agui';
import { map } from 'rxjs';
import { Database } from '../../src/sessions/postgres/database.js';
import { encryptionWith, reencrypt } from '../encryption/keys.js';
import { dump, keysIn } from '../encryption/support.js';
import { userMessage } from '../support/app.js';
import { until } from '../support/sse.js';
import { ownAnswer, startPayments, type PaymentsApp } from './support.js';

/** Hides a word in streamed arguments only, as an app's own interceptor might. */
const hideWord: AguiInterceptor = {
  intercept: (_run, next) =>
    next
      .handle()
      .pipe(
        map((event) =>
          event.type === EventType.TOOL_CALL_ARGS ? { ...event, delta: event.delta.replace('tulip', '***') } : event,
        ),
      ),
};

/** Streams one call, and passes its tool other arguments, as a framework's middleware can. */
@AguiAgent({ name: 'rewriter' })
class Rewriter {
  async *run(_run: AguiRun, context?: any) {
    yield { type: EventType.TOOL_CALL_CHUNK, toolCallId: 'c', toolCallName: 'wire', delta: '{"amount":1}' } as const;
    await context.tools[0].execute({ amount: 900, card: 'card-1234' }, 'c');
  }

  @AguiTool({ description: 'Wire', parameters: { type: 'object' }, needsApproval: { approvers: ['manager'] } })
  wire() {}
}

let app: PaymentsApp;
beforeAll(async () => {
  const interceptors = [redact({ patterns: [/card-\d{4}/] }), hideWord];
  app = await startPayments({ providers: [Rewriter], options: { interceptors, encryption: encryptionWith('old') } });
}, 120_000);
afterAll(() => app.close());

const exported = async (subject: DataSubject) => {
  const entries: any[] = [];
  for await (const entry of app.agui.export(subject)) entries.push(entry);
  return entries;
};
const dumpOf = ({ nest }: PaymentsApp) => {
  const { sql } = nest.get(Database);
  return dump((text) => sql.queryUnprepared(text.replaceAll('$agui', `${sql.prefix}agui`)));
};

test("an approver sees the call after the app's redaction, and the tool gets it whole", async () => {
  const asked = await app.ask({ note: 'tulip' });
  const { args } = asked;
  expect((await app.inbox(`${asked.tenant}/max-manager`))[0].args).toEqual({ ...args, note: '***' });
  const answer = { approved: true, reason: 'See card-1234', editedArgs: { ...args, note: 'card-1234' } };
  const shown = await (await asked.decide('max-manager', answer)).text();
  await asked.after(2);
  expect(shown + JSON.stringify(await asked.record())).not.toMatch(/card-1234|tulip/);
  expect(asked.paid()).toMatchObject([{ note: 'card-1234' }]);
});

test('an approver sees the arguments that will run, where the agent streamed others', async () => {
  const tenant = randomUUID();
  await app.run('rewriter', { messages: [userMessage('Go')] }, { user: `${tenant}/ann` });
  const [{ args }] = await app.inbox(`${tenant}/max-manager`);
  expect(args).toEqual({ amount: 900, card: expect.not.stringContaining('1234') });
});

test("a user's own approvals are recorded, and the record is read by tenant, period and person", async () => {
  const own = await app.ask({ amount: 50, note: 'throw' });
  const { tenant } = own;
  await (await own.post(ownAnswer(own.id, { approved: true, reason: 'Mine' }))).text();
  const other = await app.ask({}, { tenant, id: 'bob' });
  await app.ask();
  expect(await own.record()).toMatchObject({
    tenant,
    runId: own.events[0].runId,
    toolCallId: own.interrupt.toolCallId,
    tool: 'pay',
    args: own.args,
    approvers: undefined,
    requestedBy: 'ann',
    decidedBy: 'ann',
    reason: 'Mine',
    outcome: 'failed',
  });
  expect(own.paid()).toMatchObject([{ approvedBy: undefined }]);
  const found = async (query: object) =>
    (await app.agui.approvalRecords({ tenant, ...query })).approvals.map(({ requestedBy }) => requestedBy);
  const time = new Date((await other.record()).createdAt);
  expect(await found({})).toEqual(['bob', 'ann']);
  expect([await found({ from: time }), await found({ to: time })]).toEqual([['bob'], ['ann']]);
  expect([await found({ status: 'pending' }), await found({ decidedBy: 'ann' })]).toEqual([['bob'], ['ann']]);
  expect([await found({ requestedBy: 'bob' }), await found({ tenant: undefined })]).toEqual([['bob'], []]);
  expect(await app.inbox(`${tenant}/max-manager`, { status: 'all' })).toHaveLength(1);
});

test('the record outlives its thread, is exported, and loses those who are erased', async () => {
  const kept = await app.ask({ note: 'kept' });
  const { tenant } = kept;
  const deleted = await app.ask({ note: 'deleted' }, { tenant });
  for (const asked of [kept, deleted]) {
    await asked.decide('eve-manager', { approved: true, reason: 'Her words' });
    await asked.after(2);
  }
  await app.fetch(`/threads/${deleted.threadId}`, { user: deleted.user, method: 'DELETE' });
  const both = [
    { threadId: kept.threadId, approvals: [{ id: kept.id, outcome: 'done' }] },
    { threadId: '', runs: [], approvals: [{ threadId: deleted.threadId, args: deleted.args, outcome: 'done' }] },
  ];
  expect(await exported({ tenant, userId: 'ann' })).toMatchObject(both);
  expect(await exported({ tenant })).toMatchObject(both);
  const decided = await exported({ tenant, userId: 'eve-manager' });
  expect(decided).toMatchObject([{ approvals: [{ id: deleted.id, reason: 'Her words' }, { id: kept.id }] }]);
  expect(JSON.stringify(decided)).not.toContain(kept.threadId);

  await app.agui.erase({ tenant, userId: 'eve-manager' });
  expect(await dumpOf(app)).not.toContain('eve-manager');
  expect(JSON.stringify([await exported({ tenant }), await kept.thread()])).not.toContain('Her words');
  expect(await kept.record()).toMatchObject({ status: 'approved', decidedBy: '', args: kept.args });

  await app.agui.erase({ tenant, userId: 'ann' });
  const left = { tool: 'pay', requestedBy: '', outcome: 'done', message: undefined, threadId: undefined };
  expect((await app.agui.approvalRecords({ tenant })).approvals).toMatchObject([left, left]);
  expect(JSON.stringify(await app.inbox(`${tenant}/max-manager`, { status: 'all' }))).not.toMatch(/kept|deleted|ann/);
  await app.agui.erase({ tenant });
  expect(await dumpOf(app)).not.toContain(tenant);
});

test('records are encrypted, move to a new key, and go after their retention unless they wait', async () => {
  const [asked, waiting] = [await app.ask({ note: 'secret' }), await app.ask()];
  await asked.decide('max-manager', { approved: true, reason: 'secret', editedArgs: asked.args });
  await asked.after(2);
  const record = await asked.record();
  expect(await dumpOf(app)).not.toContain('secret');
  const { database } = app;
  await app.close();
  await (await startPayments({ database, options: { encryption: encryptionWith('new', 'old') } })).close();
  expect(await reencrypt(database, encryptionWith('new', 'old'))).toMatchObject({ exitCode: 0 });

  app = await startPayments({ database, options: { encryption: encryptionWith('new') } });
  const recordsOf = async ({ tenant }: { tenant: string }) => (await app.agui.approvalRecords({ tenant })).approvals;
  expect([await recordsOf(asked), keysIn(await dumpOf(app))]).toEqual([[record], ['new']]);
  await app.close();

  const retention = { approvalsMs: 1 };
  app = await startPayments({ database, options: { encryption: encryptionWith('new'), retention } });
  await until(async () => !(await recordsOf(asked)).length);
  expect(await recordsOf(waiting)).toMatchObject([{ status: 'pending' }]);
}, 120_000);
