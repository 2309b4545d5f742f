import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { OpenAIProvider } from '@openai/agents';
import { AguiService } from 'nestjs-agui';
import { Database } from 'nestjs-agui/store';
import { MockProvider } from 'nestjs-agui/testing';
import { Books, NightlyRun, PayablesModule, Settings, Staff } from '../../examples/docs/accounts-payable.js';
import { sqlOf } from '../store/support.js';
import { apiAt, userMessage } from '../support/app.js';
import { freshDatabase } from '../support/database.js';
import { until } from '../support/sse.js';

test("the guide's assistant pays at night, waits for a manager, reports each run, and keeps to its budget", async () => {
  const invoices = [
    { invoice: 'A-1', amount: 80 },
    { invoice: 'A-2', amount: 4000 },
  ];
  const provider = await MockProvider.start(({ results }) => {
    if (!results.length) return { calls: [{ name: 'due' }] };
    return results.length === 1 ? { calls: invoices.map((args) => ({ name: 'pay', args })) } : 'Both are paid.';
  });
  const heard: any[] = [];
  const erp = createServer((request, response) => {
    void text(request).then((body) => {
      const isSigned = request.headers['x-signature'] === createHmac('sha256', 'secret').update(body).digest('hex');
      if (isSigned) heard.push(JSON.parse(body));
      response.writeHead(isSigned ? 204 : 401).end();
    });
  });
  await once(erp.listen(0, '127.0.0.1'), 'listening');

  const paid: unknown[] = [];
  const find = async (id: string) => ({ id, tenant: 'acme', roles: [id] });
  const values = new Map<any, object>([
    [Staff, { find, authorise: find }],
    [
      Books,
      {
        due: async () => invoices,
        pay: async (_: string, { invoice }: any, by: string) => `${paid.push([invoice, by])}`,
      },
    ],
    [
      Settings,
      {
        model: await new OpenAIProvider({ baseURL: provider.url, apiKey: 'none' }).getModel('mock'),
        // Three of the mock's calls.
        monthlyTokens: 45,
        webhook: { url: `http://127.0.0.1:${(erp.address() as any).port}`, secret: 'secret' },
      },
    ],
  ]);
  @Module({ providers: [...values].map(([provide, useValue]) => ({ provide, useValue })), exports: [...values.keys()] })
  class Company {}
  const app = await NestFactory.create(PayablesModule.of(Company, freshDatabase()), {
    logger: false,
    abortOnError: false,
    forceCloseConnections: true,
  });
  try {
    await app.listen(0, '127.0.0.1');
    const api = apiAt(`${await app.getUrl()}/agui`);
    for (const _ of [1, 2]) await app.get(NightlyRun).switchOn(await find('clerk'));
    await sqlOf(app.get(Database))('UPDATE $agui_schedules SET next_at = now()');
    await until(() => heard.length);
    expect([heard[0].status, paid]).toEqual(['interrupted', [['A-1', undefined]]]);

    const [{ id }] = (await api.json('/approvals', { user: 'manager' })).approvals;
    const approve = (user: string) => api.fetch(`/approvals/${id}`, { user, body: { approved: true } });
    expect([(await approve('clerk')).status, (await approve('manager')).status]).toEqual([404, 200]);
    await until(() => heard.length === 2);
    expect([heard[1].status, paid.slice(1)]).toEqual(['completed', [['A-2', 'manager']]]);
    expect((await app.get(AguiService).approvalRecords({ tenant: 'acme' })).approvals).toMatchObject([
      { requestedBy: 'clerk', decidedBy: 'manager', outcome: 'done' },
    ]);

    const events = await api.run('payables', { messages: [userMessage('Again')] }, { user: 'clerk' });
    expect([events.at(-1).code, provider.requests.length]).toEqual(['over_budget', 3]);
  } finally {
    await app.close();
    erp.close();
    await provider.close();
  }
});
