import { AguiAgent, type AguiRun } from 'nestjs-agui';
import { AguiPlaygroundModule } from 'nestjs-agui/playground';
import { Gate } from '../support/chat-agents.js';
import { alice, crash, startWorkers, type WorkersApp } from '../workers/support.js';
import { usePlayground } from './support/playground.js';

@AguiAgent({ name: 'job', durable: true })
class JobAgent {
  constructor(private readonly gate: Gate) {}

  async *run(run: AguiRun) {
    if (run.attempt > 1) return yield 'The rest is done.';
    yield 'March is closed.';
    await run.checkpoint();
    const passed = this.gate.pass(run);
    yield 'This will be lost.';
    await passed;
  }
}

const openUrl = usePlayground();
let app: WorkersApp;
beforeAll(async () => {
  const workers = { loadUser: (user) => (user.id === 'bob' ? null : user) };
  app = await startWorkers({ workers, providers: [JobAgent, Gate], imports: [AguiPlaygroundModule.forRoot()] });
});
afterAll(() => app.close());

it('shows a run while it is queued, follows it through a crash, and cancels one that waits', async () => {
  const { threadId } = await app.workers.start(alice, 'job', 'Next year', { at: new Date('2100-01-01T12:00Z') });
  const ui = await openUrl(`${app.origin}/agui-playground`, { token: 'alice' });
  await ui.thread('Next year Queued').click();
  const queued = ui.page.getByRole('status').filter({ hasText: /A run of job waits until .*2100/ });
  await queued.waitFor();
  await (await ui.tab('Runs')).getByText('Queued').waitFor();
  await ui.audit('queued');

  await app.workers.start(alice, 'job', 'Close March', { threadId });
  await ui.sees('This will be lost.');
  crash(threadId);
  for (const next of [() => ui.reload(), () => ui.audit('continued')]) {
    await ui.sees('The rest is done.');
    await ui.sees('Continued after its server went away (attempt 2)');
    expect(await ui.transcript.locator('.said').allInnerTexts()).toEqual(['March is closed.', 'The rest is done.']);
    await next();
  }

  await ui.button('Cancel it').click();
  await queued.waitFor({ state: 'detached' });
  expect((await app.runsOf(threadId)).map(({ status }) => status)).toEqual(['completed', 'cancelled']);
});

it('says why a queued run never began', async () => {
  const bob = { user: { id: 'bob' } };
  const { threadId } = await app.workers.start(bob, 'job', 'Next year', { at: new Date('2100-01-01T12:00Z') });
  const ui = await openUrl(`${app.origin}/agui-playground#agent=job&thread=${threadId}`, { token: 'bob' });
  await ui.button('Cancel it').click();
  await ui.page.getByRole('status').getByText('A queued run of job was stopped before it began.').waitFor();

  await app.workers.start(bob, 'job', 'Close March', { threadId });
  await ui.reload();
  await ui.alerts(/A queued run of job failed.*forbidden/);
});
