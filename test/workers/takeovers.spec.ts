import { setTimeout } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { concatMap, of } from 'rxjs';
import { AguiTool, redact, type AguiRun } from 'nestjs-agui';
import { scriptedAgent } from '../support/scripted-agent.js';
import { frames, textOf, until } from '../support/sse.js';
import { alice, crash, gate, hang, outline, startWorkers, type WorkersApp } from './support.js';

let paid: string[] = [];
let intercept: ((run: AguiRun, next: any) => any) | undefined;

@Injectable()
class Tools {
  @AguiTool({ description: 'Pays' })
  pay({ invoice }: any) {
    paid.push(invoice);
    return 'paid';
  }

  @AguiTool({ description: 'Wires', needsApproval: true })
  wire(_args: unknown, run: AguiRun) {
    paid.push('wire');
    return die(run);
  }
}

const agent = scriptedAgent({ durable: true, tools: [Tools] });
let app: WorkersApp;
beforeAll(async () => {
  const own = { intercept: (run: AguiRun, next: any) => intercept?.(run, next) ?? next.handle() };
  const options = { interceptors: [own, redact({ patterns: [/DE\d+/g] })] };
  app = await startWorkers({ providers: [agent.provider, Tools], options, workers: { perTenant: 1 } });
});
afterAll(() => app.close());
beforeEach(() => ([paid, intercept] = [[], undefined]));

const die = (run: AguiRun) => (crash(run.threadId), hang(run.signal));

async function finish() {
  const { threadId } = await app.workers.start(alice, 'agent', 'go');
  const [run] = await app.settled(threadId);
  return { run, thread: await app.agui.getThread(alice, threadId) };
}

async function payOnce(run: AguiRun) {
  if (run.state.get().handled !== 'DE123') await run.callTool('pay', { invoice: 'DE123' });
  run.state.update({ handled: 'DE123' });
  await run.checkpoint();
  return run.attempt === 1 ? die(run) : 'Done.';
}

test('the next attempt gets the state as the agent left it, though clients see it redacted', async () => {
  agent.script = payOnce;
  const { run, thread } = await finish();
  expect([run.status, paid]).toEqual(['completed', ['DE123']]);
  expect(JSON.stringify(thread)).not.toContain('DE123');
});

test('a checkpoint waits for an interceptor that stalls', async () => {
  const stall = (event: any) => setTimeout(event.type === 'TOOL_CALL_START' ? 5500 : 0, event);
  intercept = (run, next) => (run.attempt === 1 ? next.handle().pipe(concatMap(stall)) : undefined);
  agent.script = payOnce;
  const { thread } = await finish();
  expect([paid, thread.calls.length]).toEqual([['DE123'], 1]);
});

test('a call that has run stays in the thread if an interceptor answers the next attempt alone', async () => {
  intercept = (run) => (run.attempt > 1 ? of({ type: 'TEXT_MESSAGE_CHUNK', delta: 'Over budget.' }) : undefined);
  agent.script = async (run) => {
    await run.callTool('pay', { invoice: 'A' });
    await setTimeout(400);
    await die(run);
  };
  const { thread } = await finish();
  expect(outline(thread.messages)).toEqual(['go', 'Over budget.', 'pay({"invoice":"A"})', '= paid']);
});

const stopAtTakeover: typeof intercept = (run, next) =>
  run.attempt > 1 ? app.agui.stop(run, run.threadId, run.runId).then(() => setTimeout(100, next.handle())) : undefined;

test('a stop during a takeover does not say of an approved call which has started that it did not run', async () => {
  intercept = stopAtTakeover;
  agent.script = (run) => run.callTool('wire').then(() => undefined);
  const { threadId, interrupts } = (await finish()).thread;
  const resume = [{ interruptId: interrupts[0].id, status: 'resolved', payload: { approved: true } }];
  await (await app.post('agent', { threadId, resume })).text();
  await app.settled(threadId);
  const [{ calls }, { approvals }] = [await app.agui.getThread(alice, threadId), await app.agui.approvalRecords({})];
  expect([paid, calls.map(({ status }) => status), approvals[0].outcome]).toEqual([['wire'], ['unknown'], 'unknown']);
});

test('a stop that comes while a worker takes the run over starts no tool', async () => {
  intercept = stopAtTakeover;
  agent.script = (run) => (run.attempt === 1 ? die(run) : run.callTool('pay', { invoice: 'A' }).then(() => 'Done.'));
  expect([(await finish()).run.status, paid]).toEqual(['cancelled', []]);
});

test('erase starts none of the queued runs for which it makes room', async () => {
  const [erased, begun] = [{ user: { id: 'erased' } }, [] as string[]];
  const stopping = gate();
  // The stop of the first run takes long, while that of the second gives its place to the queue.
  intercept = (run, next) =>
    next
      .handle()
      .pipe(
        concatMap((event: any) => setTimeout(run.text === 'slow' && event.type === 'RUN_FINISHED' ? 450 : 0, event)),
      );
  agent.script = (run) => (begun.push(run.text), begun.length === 2 && stopping.open(), hang(run.signal));
  const slow = app.run('agent', { messages: [{ id: 'm', role: 'user', content: 'slow' }] }, { user: 'erased' });
  for (const text of ['first', 'second', 'third']) await app.workers.start(erased, 'agent', text);
  await stopping.opened;
  await app.agui.erase({ userId: 'erased' });
  await slow;
  expect(begun.sort()).toEqual(['first', 'slow']);
});

test('a follower gets the run that it waits for, and not one that was stopped under the same id', async () => {
  agent.reset();
  const ids = { threadId: 'again', runId: 'r1' };
  await app.workers.start(alice, 'agent', 'wrong', { ...ids, at: new Date(Date.now() + 3_600_000) });
  await until(() => app.agui.stop(alice, ids.threadId, ids.runId));
  await app.workers.start(alice, 'agent', 'right', { ...ids, at: new Date(Date.now() + 700) });
  expect(textOf(await frames(await app.fetch('/threads/again/runs/r1/events')))).toBe('re: right');
});

test('a request that is sent again after its run was stopped does not repeat its calls', async () => {
  const input = { threadId: 'resent', runId: 'r1', messages: [{ id: 'm', role: 'user', content: 'go' }] };
  agent.script = async (run) => {
    await run.callTool('pay', { invoice: 'A' });
    await app.agui.stop(run, run.threadId, run.runId);
  };
  const first = await app.run('agent', input);
  expect(await app.run('agent', input)).toEqual(first);
  expect([first.at(-1).outcome, paid]).toEqual([{ type: 'cancelled' }, ['A']]);
});
