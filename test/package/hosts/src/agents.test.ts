import { Test, type TestingModule } from '@nestjs/testing';
import { AguiTester, AguiTestingModule } from 'nestjs-agui/testing';
import { EchoAgent, OrderTools } from './agents.js';

const { AGUI_DATABASE_URL: url, AGUI_DATABASE_SCHEMA: schema } = process.env;

let app: TestingModule;
let tester: AguiTester;

beforeAll(async () => {
  const database = url ? { url, schema, migrate: true } : undefined;
  app = await Test.createTestingModule({
    imports: [AguiTestingModule.forRoot({ database, tools: [OrderTools] })],
    providers: [EchoAgent, OrderTools],
  }).compile();
  await app.init();
  tester = app.get(AguiTester);
}, 60_000);

afterAll(() => app.close(), 60_000);

test('the agent answers', async () => {
  expect(await tester.thread('echo', 'alice').send('Hello')).toMatchObject({ text: 'Message 1: Hello' });
});

test('a refund runs once it is approved', async () => {
  const thread = tester.tools('alice');
  expect((await thread.callTool('refund', { orderId: '1001' })).interrupts).toHaveLength(1);
  expect((await thread.answer({ approved: true })).calls).toMatchObject([{ result: 'Refunded 1001 to alice.' }]);
});
