import { userMessage } from '../support/app.js';
import { until } from '../support/sse.js';
import { gate } from '../workers/support.js';
import { refusalOf, startPayments, withdrawal, type PaymentsApp } from './support.js';

// What happens between a decision and the run that acts on it. `loadUser` holds the worker back.

let app: PaymentsApp;
let worker = gate();
/** Holds back a request between its plan and the statement that begins its run. */
let hold: (() => Promise<unknown>) | undefined;

beforeAll(async () => {
  const intercept = async (_run: unknown, next: any) => {
    const held = hold;
    hold = undefined;
    await held?.();
    return next.handle();
  };
  app = await startPayments({
    options: { interceptors: [{ intercept }] },
    workers: { loadUser: (user) => worker.opened.then(() => user), maxQueued: 1 },
  });
}, 120_000);
beforeEach(() => void (worker = gate()));
afterEach(() => worker.open());
afterAll(() => app.close());

test.each(['withdrawal', 'regeneration'])(
  'a %s that was planned before the decision does not undo it',
  async (kind) => {
    const asked = await app.ask();
    hold = () => asked.decide('max-manager');
    await (await asked.post(kind === 'withdrawal' ? withdrawal(asked.id) : { messages: [asked.message] })).text();
    const outcome = kind === 'withdrawal' ? 'done' : 'not_run';
    expect(await asked.record()).toMatchObject({ status: 'approved', decidedBy: 'max-manager', outcome });
    expect(asked.paid()).toMatchObject(kind === 'withdrawal' ? [{ approvedBy: 'max-manager' }] : []);
  },
);

test('a message, another agent, a stop and a full queue leave the decision to the worker', async () => {
  const asked = await app.ask();
  const caller = { user: app.users.userOf(asked.user) };
  await app.workers.start(caller, 'payer', '[]', { at: new Date(Date.now() + 3_600_000) });
  await expect(app.workers.start(caller, 'payer', '[]')).rejects.toMatchObject({ code: 'queue_full' });
  expect((await asked.decide('max-manager')).status).toBe(200);
  for (const agent of ['payer', 'other']) await (await asked.post({ messages: [userMessage('[]')] }, agent)).text();
  expect(await app.agui.stop(caller, asked.threadId)).toBe(false);
  expect([asked.paid(), (await asked.record()).outcome]).toEqual([[], 'pending']);
  worker.open();
  expect((await asked.after(4)).calls).toMatchObject([{ status: 'done' }]);
  expect(asked.paid()).toHaveLength(1);
});

test('an approval that came in time runs, though its time passes before the worker begins', async () => {
  const asked = await app.ask({ expiresInMs: 1500 });
  const { ok } = await asked.decide('max-manager');
  await until(() => Date.now() > Date.parse(asked.interrupt.expiresAt));
  expect((await asked.thread()).calls[0].decision.status).toBe('pending');
  await (await asked.post({ messages: [userMessage('[]')] })).text();
  worker.open();
  // On a slow machine, the decision itself can come too late.
  expect((await asked.after(3)).calls[0].decision.status).toBe(ok ? 'approved' : 'expired');
  expect(asked.paid()).toHaveLength(Number(ok));
});

test('a deletion keeps an approved call from running, also on a new thread with the same id', async () => {
  const asked = await app.ask();
  await asked.decide('max-manager');
  await app.fetch(`/threads/${asked.threadId}`, { user: asked.user, method: 'DELETE' });
  await (await asked.post({ messages: [asked.message] })).text();
  worker.open();
  expect(await refusalOf(await asked.post(withdrawal(asked.id)))).toEqual([400, 'unknown_interrupt']);
  expect(await asked.records()).toMatchObject([{ status: 'pending' }, { status: 'approved', outcome: 'not_run' }]);
  expect(asked.paid()).toEqual([]);
});

test('a late withdrawal through another agent leaves the decision to the worker', async () => {
  const asked = await app.ask();
  await asked.decide('max-manager');
  await (await asked.post(withdrawal(asked.id), 'other')).text();
  expect((await asked.record()).outcome).toBe('pending');
  worker.open();
  expect((await asked.after(3)).calls).toMatchObject([{ status: 'done' }]);
  expect(asked.paid()).toHaveLength(1);
});

test('a regeneration ends the approval that an edit has sent to the directors', async () => {
  worker.open();
  const asked = await app.ask();
  await asked.decide('max-manager', { approved: true, editedArgs: { ...asked.args, amount: 5000 } });
  const [second] = (await asked.after(2)).interrupts;
  await (await asked.post({ messages: [asked.message] })).text();
  expect((await asked.records()).map(({ status }) => status)).toEqual(['pending', 'superseded', 'approved']);
  expect(await refusalOf(await asked.decide('dee-director', undefined, second.id))).toEqual([409, 'answer_too_late']);
});
