import { randomUUID } from 'node:crypto';
import { EventType } from '@ag-ui/core';
import { AguiAgent, AguiTool, redact, type AguiInterceptor, type AguiRun } from 'nestjs-agui';
import { map } from 'rxjs';
import { z } from 'zod';
import { userMessage } from '../support/app.js';
import { until } from '../support/sse.js';
import { approversFor, ownAnswer, startPayments, type PaymentsApp } from './support.js';

// What an editor is shown, what they post back, and what the tool then gets.

const Wire = z.object({
  amount: z.number(),
  account: z.string().regex(/^DE\d+$/),
  memo: z.string().optional(),
  copies: z.array(z.object({ to: z.string(), n: z.number() })).optional(),
  fee: z
    .number()
    .transform((euros) => euros * 100)
    .optional(),
  speed: z.string().default('normal'),
});
let call: object;
let wired: any[];

@AguiAgent({ name: 'wirer' })
class Wirer {
  async *run(run: AguiRun) {
    if (run.messages.at(-1)!.role === 'tool') return yield 'Done.';
    await run.callTool('wire', call);
  }

  @AguiTool({
    description: 'Wire',
    parameters: Wire,
    needsApproval: ({ amount }) => ({ approvers: approversFor(amount) }),
  })
  wire(args: unknown) {
    wired.push(args);
  }
}

/** Raises its own approval, as a framework does. */
@AguiAgent({ name: 'framework' })
class Framework {
  async *run({ resume, threadId, runId }: AguiRun) {
    if (resume.length) return void wired.push((resume[0].payload as any).editedArgs);
    const [toolCallId, delta] = ['c', JSON.stringify(call)];
    yield { type: EventType.TOOL_CALL_CHUNK, toolCallId, toolCallName: 'wire', delta } as const;
    const interrupts = [
      { id: 'i', reason: 'tool_call', toolCallId, responseSchema: { properties: { editedArgs: {} } } },
    ];
    yield { type: EventType.RUN_FINISHED, threadId, runId, outcome: { type: 'interrupt', interrupts } } as const;
  }
}

/** Hides one word in the stream only, and another from managers only. */
const hideWords: AguiInterceptor = {
  intercept: (_run, next) =>
    next
      .handle()
      .pipe(map((e) => (e.type === EventType.TOOL_CALL_ARGS ? { ...e, delta: e.delta.replace('tulip', '***') } : e))),
  interceptValue: (value, { kind, user }) =>
    kind === 'arguments' && (user as any).roles?.includes('manager')
      ? JSON.parse(JSON.stringify(value).replace('salary', '###'))
      : value,
};

let app: PaymentsApp;
beforeAll(async () => {
  const interceptors = [hideWords, redact({ patterns: [/DE\d+/] })];
  app = await startPayments({ providers: [Wirer, Framework], options: { interceptors } });
}, 120_000);
afterAll(() => app.close());

async function ask(args: object, agent = 'wirer') {
  [call, wired] = [{ amount: 500, account: 'DE111', ...args }, []];
  const [tenant, threadId] = [randomUUID(), randomUUID()];
  const user = `${tenant}/ann`;
  const events = await app.run(agent, { threadId, messages: [userMessage('Go')] }, { user });
  const thread = () => app.json(`/threads/${threadId}`, { user });
  const inbox = async (by = 'max-manager') => (await app.inbox(`${tenant}/${by}`))[0];
  const records = async () => (await app.agui.approvalRecords({ tenant })).approvals;
  /** Posts back what the editor was shown, with changes. Resolves to the refusal, if there is one. */
  async function edit(changes: object, by?: string) {
    const runs = (await app.runsOf(threadId, user)).length;
    const approval = by && (await inbox(by));
    const shown = approval?.args ?? JSON.parse((await thread()).messages[1].toolCalls[0].function.arguments);
    const body = { approved: true, editedArgs: { ...shown, ...changes } };
    const response = await (by
      ? app.fetch(`/approvals/${approval.id}`, { user: `${tenant}/${by}`, body })
      : app.post(agent, { threadId, ...ownAnswer(events.at(-1).outcome.interrupts[0].id, body) }, { user }));
    const text = await response.text();
    if (!response.ok) return `${response.status} ${text}`;
    await until(async () => (await app.runsOf(threadId, user))[runs]?.finishedAt);
  }
  return { tenant, thread, inbox, records, edit };
}

describe.each([
  ["the user's own edit", 50, undefined],
  ["an approver's edit", 500, 'max-manager'],
])('%s', (_name, amount, by) => {
  const copies = [1, 2].map((n) => ({ to: `DE${n}`, n }));

  test('keeps the hidden values that it leaves as shown, and reveals none', async () => {
    const { edit, thread, records } = await ask({ amount, memo: 'tulip', copies, fee: 2 });
    expect(await edit({ amount: amount - 1, copies: [{ to: '[redacted]', n: 2 }] }, by)).toBeUndefined();
    expect(wired).toEqual([
      { amount: amount - 1, account: 'DE111', memo: 'tulip', copies: [copies[1]], fee: 200, speed: 'normal' },
    ]);
    expect(JSON.stringify([await thread(), await records()])).not.toMatch(/DE\d|tulip/);
  });

  test('is refused if a mask would run, or if the schema drops a key', async () => {
    const { edit } = await ask({ amount, memo: 'For DE222, today', copies });
    expect(await edit({ memo: 'For [redacted], tomorrow' }, by)).toMatch(/400.*memo.*hidden/);
    expect(await edit({ copies: [2, 1].map((n) => ({ to: '[redacted]', n })) }, by)).toMatch(/400.*copies\[0\].to/);
    expect(await edit({ amuont: 1 }, by)).toMatch(/400.*amuont/);
    expect(wired).toEqual([]);
    await edit({ account: 'DE333', memo: 'New' }, by);
    expect(wired).toMatchObject([{ account: 'DE333', memo: 'New', copies }]);
  });
});

test("an edit of a framework's approval keeps the hidden values too", async () => {
  await (await ask({}, 'framework')).edit({ amount: 1 });
  expect(wired).toEqual([{ amount: 1, account: 'DE111' }]);
});

test('an edit that goes on to the directors keeps the hidden values, and hides them from those too', async () => {
  const { edit, inbox } = await ask({ memo: 'tulip', copies: [{ to: 'salary', n: 1 }] });
  await edit({ amount: 5000 }, 'max-manager');
  expect((await inbox('dee-director')).args).toMatchObject({ amount: 5000, account: '[redacted]', memo: '***' });
  await edit({ amount: 4000 }, 'dee-director');
  expect(wired).toMatchObject([{ amount: 4000, account: 'DE111', memo: 'tulip', copies: [{ to: 'salary' }] }]);
});

test('an approver sees the arguments after validation, and no edit runs as another value', async () => {
  const { edit, inbox, records } = await ask({ currency: 'JPY', fee: 2 });
  const args = { amount: 500, account: '[redacted]', fee: 200, speed: 'normal' };
  expect([(await inbox()).args, (await records())[0].args]).toEqual([args, args]);
  expect(await edit({ fee: 100 }, 'max-manager')).toMatch(/400.*fee/);
  await edit({ speed: 'fast' }, 'max-manager');
  expect(wired).toEqual([{ ...args, account: 'DE111', speed: 'fast' }]);
});

test("a decider's export hides what their inbox hid", async () => {
  const { inbox, tenant } = await ask({ memo: 'salary' });
  const { id, args } = await inbox();
  await app.fetch(`/approvals/${id}`, { user: `${tenant}/max-manager`, body: { approved: false } });
  const exported = async (userId: string) => {
    for await (const { approvals } of app.agui.export({ tenant, userId })) return approvals![0];
  };
  expect(await exported('ann')).toMatchObject({ args: { memo: 'salary' } });
  expect(await exported('max-manager')).toMatchObject({ args: { ...args, memo: '###' } });
});
