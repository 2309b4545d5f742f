import { Test } from '@nestjs/testing';
import { AguiService } from 'nestjs-agui';
import { AguiTester, AguiTestingModule } from 'nestjs-agui/testing';
import { AguiWorkersModule } from 'nestjs-agui/workers';
import { ApprovalMail, Audit, Bank, Mailer, PaymentTools } from '../../examples/docs/approvals.js';
import { freshDatabase } from '../support/database.js';
import { until } from '../support/sse.js';

test('the examples of approvals mail the managers after a failure, pay once, and read the record', async () => {
  const [mails, transfers]: unknown[][] = [[], []];
  const toRoles = async (...mail: unknown[]) => {
    if (mails.push(mail) === 1) throw new Error('The mail server is down.');
  };
  const transfer = async (...details: unknown[]) => `transfer ${transfers.push(details)}`;
  const module = await Test.createTestingModule({
    imports: [
      AguiTestingModule.forRoot({ tools: [PaymentTools], database: freshDatabase() }),
      AguiWorkersModule.forRoot({ loadUser: (user) => user }),
    ],
    providers: [
      PaymentTools,
      ApprovalMail,
      Audit,
      { provide: Bank, useValue: { transfer } },
      { provide: Mailer, useValue: { toRoles } },
    ],
  }).compile();
  module.useLogger(false);
  await module.init();
  try {
    const manager = { id: 'max', tenant: 'acme', roles: ['manager'] };
    const thread = module.get(AguiTester).tools({ id: 'ann', tenant: 'acme' });
    const [{ id }] = (await thread.callTool('pay', { invoice: 'A-1', amount: 900 })).interrupts;
    await until(() => mails.length === 2);
    expect(mails[1]).toEqual(['acme', ['manager', 'director'], { id, subject: 'ann asks: Pay €900 for A-1?' }]);
    expect((await module.get(AguiService).listApprovals({ user: manager })).approvals).toMatchObject([{ id }]);

    expect((await thread.as(manager).answer({ approved: true })).calls).toMatchObject([{ result: 'transfer 1' }]);
    expect(transfers).toMatchObject([[{ amount: 900 }, { approvedBy: 'max' }]]);
    const records: unknown[] = [];
    for await (const record of module.get(Audit).period('acme', new Date(0), new Date(Date.now() + 60_000)))
      records.push(record);
    expect(records).toMatchObject([{ id, requestedBy: 'ann', decidedBy: 'max', outcome: 'done' }]);
  } finally {
    await module.close();
  }
}, 120_000);
