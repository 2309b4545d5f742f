import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { Bank, Closing, PaymentsAgent, Users, Webhook, workersModule } from '../../examples/docs/workers.js';
import { startApp } from '../support/app.js';
import { until } from '../support/sse.js';

test("the workers' examples pay each invoice once, and deliver a signed webhook after a failure", async () => {
  const received: { headers: any; body: string }[] = [];
  const server = createServer((request, response) => {
    void text(request).then((body) =>
      response.writeHead(received.push({ headers: request.headers, body }) === 1 ? 503 : 204).end(),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const target = { url: `http://127.0.0.1:${(server.address() as any).port}`, secret: 'shared' };
  const paid: string[] = [];
  const users = { provide: Users, useValue: { find: async (id: string) => ({ id }) } };
  const app = await startApp({
    imports: [{ module: class UsersModule {}, global: true, providers: [users], exports: [Users] }, workersModule],
    providers: [
      Closing,
      PaymentsAgent,
      Webhook,
      { provide: 'WEBHOOK', useValue: target },
      { provide: Bank, useValue: { pay: async (invoice: string) => String(paid.push(invoice)) } },
    ],
  });
  try {
    const closing = app.nest.get(Closing);
    await Promise.all([closing.close({ id: 'alice' }, 'march'), closing.close({ id: 'alice' }, 'march')]);
    expect(new Date((await closing.everyMonday({ id: 'alice' })).nextAt!).getUTCDay()).toBe(1);
    await until(() => received.length === 2);
  } finally {
    await app.close();
    server.close();
  }
  const [refused, { headers, body }] = received;
  const signed = `${headers['webhook-id']}.${headers['webhook-timestamp']}.${body}`;
  expect(headers['webhook-signature']).toBe(`v1,${createHmac('sha256', 'shared').update(signed).digest('base64')}`);
  expect(headers['webhook-id']).toBe(refused.headers['webhook-id']);
  expect(JSON.parse(body)).toMatchObject({ threadId: 'close-march', status: 'completed' });
  expect(paid).toEqual(['A-1', 'A-2']);
});
