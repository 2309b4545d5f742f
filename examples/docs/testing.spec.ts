import { Test, type TestingModule } from '@nestjs/testing';
import { AguiTester, AguiTestingModule } from 'nestjs-agui/testing';
import { EchoAgent, RefundAgent } from './agents.js';
import { Orders } from './services.js';
import { OrderTools } from './tools.js';

let app: TestingModule;
let tester: AguiTester;

beforeAll(async () => {
  app = await Test.createTestingModule({
    imports: [AguiTestingModule.forRoot({ tools: [OrderTools] })],
    providers: [EchoAgent, RefundAgent, OrderTools, Orders],
  }).compile();
  await app.init();
  tester = app.get(AguiTester);
});

afterAll(() => app.close());

test('the agent answers and counts its turns', async () => {
  const thread = tester.thread('echo', 'user-1');
  await thread.send('Hello');
  expect(await thread.send('Again')).toMatchObject({ text: 'You said: Again', state: { turns: 2 } });
});

test('a refund waits for approval', async () => {
  const thread = tester.tools({ id: 'user-1', tenant: 'shop' });
  const asked = await thread.callTool('refund', { orderId: '1001' });
  expect(asked.interrupts).toMatchObject([{ message: 'Refund order 1001?' }]);
  const { calls } = await thread.answer({ approved: true });
  expect(calls).toMatchObject([{ name: 'refund', result: 'Refunded 1001 to user-1.' }]);
});

test('a stranger cannot approve a refund', async () => {
  const thread = tester.tools('user-1');
  await thread.callTool('refund', { orderId: '1001' });
  await expect(thread.as('user-2').answer({ approved: true })).rejects.toMatchObject({ code: 'unknown_interrupt' });
  expect((await thread.answer({ approved: false })).interrupts).toEqual([]);
});

test('a trial tenant cannot see the agent', async () => {
  const thread = tester.thread('echo', { id: 'user-2', tenant: 'trial' });
  await expect(thread.send('Hello')).rejects.toMatchObject({ code: 'agent_not_found' });
});

test('the other tools ask and report progress', async () => {
  const thread = tester.tools('user-1');
  await thread.callTool('reschedule', { orderId: '1002' });
  expect((await thread.answer('Friday')).calls[0].result).toBe('Order 1002 comes on Friday.');
  expect((await thread.callTool('audit')).events).toContainEqual(expect.objectContaining({ activityType: 'audit' }));
});

test('an agent without a framework asks, then waits for approval', async () => {
  const thread = tester.thread('refunds', 'user-1');
  await thread.send('I want my money back');
  await thread.answer('1002');
  expect(await thread.answer({ approved: false })).toMatchObject({ text: 'That is settled.', interrupts: [] });
});
