import { randomUUID } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { HttpAgent } from '@ag-ui/client';
import { Injectable } from '@nestjs/common';
import { concatMap } from 'rxjs';
import { AguiAgent, AguiTool, redact, type AguiRun } from 'nestjs-agui';
import { AguiHttpAgent } from 'nestjs-agui/client';
import { RemoteAdapter } from 'nestjs-agui/remote';
import { startApp, userMessage } from '../support/app.js';
import { freshDatabase } from '../support/database.js';
import { frames, framesOf, take, textOf, until } from '../support/sse.js';
import { alice, crash, gate, hang, outline, startWorkers, type WorkersApp } from './support.js';

let script: (run: AguiRun) => any;
let inTool: (run: AguiRun, args: any) => unknown;
let ran: string[] = [];
const blocked = new Set<string>();

@Injectable()
class Tools {
  @AguiTool({ description: 'Pays' })
  async pay(args: any, run: AguiRun) {
    ran.push(`pay ${args.n}`);
    await inTool(run, args);
    return `paid ${args.n}`;
  }

  @AguiTool({ description: 'Reads', idempotent: true })
  async read(args: any, run: AguiRun, { toolCallId }: any) {
    ran.push(`read ${toolCallId}`);
    await inTool(run, args);
    return 'read';
  }

  @AguiTool({ description: 'Refunds', needsApproval: true })
  async refund(args: any, run: AguiRun) {
    ran.push('refund');
    await inTool(run, args);
    return 'refunded';
  }
}

@AguiAgent({ name: 'job', durable: true, tools: [Tools] })
class Job {
  run(run: AguiRun) {
    return script(run);
  }
}

const setup = {
  providers: [Job, Tools],
  workers: { loadUser: (user: any) => (blocked.has(user.id) ? null : user) },
};
let app: WorkersApp;
beforeAll(async () => (app = await startWorkers(setup)));
afterAll(() => app.close());
beforeEach(() => {
  ran = [];
  inTool = () => undefined;
});

async function die(run: AguiRun) {
  crash(run.threadId);
  await hang(run.signal);
}

/** Three payments, each with a checkpoint behind it. */
async function* payments(run: AguiRun, between: (n: number) => unknown = () => undefined) {
  for (let n = run.state.get<{ next?: number }>().next ?? 0; n < 3; n++) {
    yield `Paying ${n}.`;
    await run.callTool('pay', { n });
    await between(n);
    run.state.update({ next: n + 1 });
    await run.checkpoint();
  }
  yield 'Done.';
}
const paid = (n: number, result = `paid ${n}`) => [`Paying ${n}.`, `pay({"n":${n}})`, `= ${result}`];
const ALL_PAID = ['go', ...paid(0), ...paid(1), ...paid(2), 'Done.'];

async function finish(on = app, caller = alice) {
  const { threadId, runId } = await on.workers.start(caller, 'job', 'go');
  const [run] = await on.settled(threadId, caller.user.id);
  const thread = await on.agui.getThread(caller, threadId);
  return { threadId, runId, run, thread, said: outline(thread.messages) };
}

describe('a durable run that loses its replica', () => {
  it('goes on from its checkpoint as the same run, and a call that had finished gives its result again', async () => {
    script = (run) => payments(run, (n) => n === 1 && run.attempt === 1 && setTimeout(300).then(() => die(run)));
    const { run, said, thread } = await finish();
    expect(run).toMatchObject({ status: 'completed', attempts: 2 });
    expect(said).toEqual(ALL_PAID);
    expect(ran).toEqual(['pay 0', 'pay 1', 'pay 2']);
    expect(thread.state).toEqual({ next: 3 });
  });

  it('gives a call that was in flight "outcome unknown", and does not run it again', async () => {
    script = payments;
    inTool = (run, { n }) => n === 1 && die(run);
    const { said, thread } = await finish();
    expect(said).toEqual(['go', ...paid(0), ...paid(1, 'Outcome unknown'), ...paid(2), 'Done.']);
    expect(thread.calls.map(({ status }) => status)).toEqual(['done', 'unknown', 'done']);
    expect(ran).toEqual(['pay 0', 'pay 1', 'pay 2']);
  });

  it('tells an agent without a framework that such a call is unknown, and not that it failed', async () => {
    script = async (run) => (await run.callTool('pay', { n: 1 })).status;
    inTool = die;
    expect((await finish()).said.at(-1)).toBe('unknown');
  });

  it('runs an idempotent call again, under the same id', async () => {
    script = (run) => run.callTool('read').then(() => '');
    inTool = (run) => run.attempt === 1 && die(run);
    expect((await finish()).said).toEqual(['go', 'read({})', '= read']);
    expect(ran).toEqual([ran[0], ran[0]]);
  });

  it('keeps a call that the next attempt does not make again, and what a repeated one did to the state', async () => {
    inTool = (run, { n }) => run.state.update({ [`paid${n}`]: true });
    script = async function* (run) {
      await run.callTool('pay', { n: 1 });
      if (run.attempt > 1) return yield 'Enough.';
      await run.callTool('pay', { n: 2 });
      await setTimeout(300);
      await die(run);
    };
    const { said, thread } = await finish();
    expect(said).toEqual(['go', 'pay({"n":1})', '= paid 1', 'Enough.', 'pay({"n":2})', '= paid 2']);
    expect(thread.state).toMatchObject({ paid1: true });
    expect(ran).toEqual(['pay 1', 'pay 2']);
  });

  it('gives the next attempt its messages, context and forwarded props', async () => {
    let seen: unknown;
    script = async function* (run) {
      if (run.attempt > 1) return void (seen = [outline(run.messages), run.text, run.context, run.forwardedProps]);
      yield 'Kept.';
      await run.checkpoint();
      yield 'Lost';
      await die(run);
    };
    const context = [{ description: 'page', value: 'invoices' }];
    await app.run('job', { messages: [userMessage('go')], context, forwardedProps: { a: 1 } });
    expect(seen).toEqual([['go', 'Kept.'], 'go', context, { a: 1 }]);
  });

  it('fails after maxAttempts, with the calls that its attempts made', async () => {
    script = async (run) => {
      if (run.attempt === 1) await run.callTool('pay', { n: 1 });
      await setTimeout(300);
      await die(run);
    };
    const { run, said } = await finish();
    expect(run).toMatchObject({ status: 'failed', attempts: 3, error: { code: 'run_lost' } });
    expect(said).toEqual(['go', 'pay({"n":1})', '= paid 1']);
  });

  it('fails as forbidden if its user is gone by then', async () => {
    script = (run) => (blocked.add('bob'), die(run));
    const { run } = await finish(app, { user: { id: 'bob' } });
    expect(run).toMatchObject({ status: 'failed', attempts: 1, error: { code: 'forbidden' } });
  });

  it('is not continued after a stop that its replica could not commit', async () => {
    const attempts: number[] = [];
    script = async function* (run) {
      attempts.push(run.attempt);
      yield 'Half';
      await hang(run.signal);
    };
    const { threadId, runId } = await app.workers.start(alice, 'job', 'go');
    await until(() => attempts.length);
    await setTimeout(600);
    crash(threadId);
    expect(await app.agui.stop(alice, threadId, runId)).toBe(true);
    expect(await app.settled(threadId)).toMatchObject([{ status: 'cancelled', cancelReason: 'stop' }]);
    expect(attempts).toEqual([1]);
    const replay = await frames(await app.fetch(`/threads/${threadId}/runs/${runId}/events`));
    expect(replay.map(({ event }) => event.type).slice(-2)).toEqual(['TEXT_MESSAGE_END', 'RUN_FINISHED']);
  });

  it.each([
    ['before', 'refunded'],
    ['during', 'Outcome unknown'],
    ['after', 'refunded'],
  ])('runs an approved call once if that happens %s it', async (when, result) => {
    const client = app.client('job');
    script = (run) => run.callTool('refund').then(() => '');
    client.addMessage(userMessage('go'));
    await client.runAgent();
    const { id } = (await app.agui.getThread(alice, client.threadId)).interrupts[0];
    script = async (run) => (when === 'after' && run.attempt === 1 ? die(run) : 'Done.');
    inTool = (run) => when === 'during' && die(run);
    await client.runAgent(
      { resume: [{ interruptId: id, status: 'resolved', payload: { approved: true } }] },
      { onRunStartedEvent: () => (when === 'before' ? crash(client.threadId) : undefined) },
    );
    const { messages } = await app.agui.getThread(alice, client.threadId);
    const said = outline(messages);
    expect(ran).toEqual(['refund']);
    expect(said).toEqual(['go', 'refund({})', when === 'before' ? said[2] : `= ${result}`, 'Done.']);
    expect(client.messages).toEqual(messages);
  });
});

describe('those who follow it', () => {
  /** `Ahead` reaches live readers only, if the run `losesEvents`. */
  const halfStreamed = (losesEvents: boolean) =>
    async function* (run: AguiRun) {
      if (run.attempt > 1) return yield* ['Second', ' half.'];
      yield 'First.';
      await run.checkpoint();
      yield { type: 'STEP_STARTED', stepName: 'draft' };
      yield { type: 'REASONING_MESSAGE_CHUNK', delta: 'Hm' };
      yield 'Sec';
      await setTimeout(600);
      crash(run.threadId);
      if (losesEvents) yield { type: 'TOOL_CALL_START', toolCallId: 'half', toolCallName: 'pay' };
      await hang(run.signal);
    };
  const SCREEN = ['go', 'First.', 'Second half.'];

  it.each([false, true])(
    'see one run, with the half-streamed text replaced (ahead of the journal: %s)',
    async (ahead) => {
      script = halfStreamed(ahead);
      const client = app.client('job');
      client.addMessage(userMessage('go'));
      const types: string[] = [];
      await client.runAgent({}, { onEvent: ({ event }) => void types.push(event.type) });
      expect(outline(client.messages)).toEqual(SCREEN);
      expect(types.filter((type) => type.startsWith('RUN_'))).toEqual(['RUN_STARTED', 'RUN_FINISHED']);

      const [{ runId }] = await app.runsOf(client.threadId);
      const url = `${app.url}/threads/${client.threadId}/runs/${runId}/events`;
      const replay = new HttpAgent({ url, fetch: () => fetch(url, { headers: { authorization: 'Bearer alice' } }) });
      replay.addMessage(client.messages[0]);
      await replay.runAgent();
      expect(outline(replay.messages)).toEqual(SCREEN);
    },
  );

  it('get a fresh stream for a cursor that is ahead of the journal, and no id gets a second meaning', async () => {
    script = halfStreamed(true);
    const [threadId, runId] = [randomUUID(), randomUUID()];
    const response = await app.post(
      'job',
      { threadId, runId, messages: [userMessage('go')] },
      { query: { onDisconnect: 'continue' } },
    );
    const stream = framesOf(response);
    const seen = await take(stream, ({ type }) => type === 'TOOL_CALL_START');
    await stream.return(undefined);
    const headers = { 'last-event-id': String(seen.at(-1)!.id) };
    const rest = await frames(await app.fetch(`/threads/${threadId}/runs/${runId}/events`, { headers }));
    expect(rest.slice(0, 4).map(({ event }) => event.type)).toEqual([
      'RUN_STARTED',
      'CUSTOM',
      'STATE_SNAPSHOT',
      'MESSAGES_SNAPSHOT',
    ]);
    expect(rest[2].id).toBeGreaterThan(seen.at(-1)!.id! + 1);
    expect(textOf(rest)).toBe('Second half.');
  });

  describe('when it is stopped after its replica has died', () => {
    async function rejoinAfter(type: string) {
      script = async function* (run) {
        yield 'Stored';
        await setTimeout(600);
        crash(run.threadId);
        yield ' and lost';
        yield { type: 'TOOL_CALL_START', toolCallId: 'half', toolCallName: 'pay' };
        await hang(run.signal);
      };
      const [threadId, runId] = [randomUUID(), randomUUID()];
      const input = { threadId, runId, messages: [userMessage('go')] };
      const stream = framesOf(await app.post('job', input, { query: { onDisconnect: 'continue' } }));
      const seen = await take(stream, (event) => event.type === 'TOOL_CALL_START');
      await stream.return(undefined);
      await app.agui.stop(alice, threadId, runId);
      const cursor = seen.find(({ event }) => event.type === type)!.id!;
      const headers = { 'last-event-id': String(cursor) };
      const rest = await frames(await app.fetch(`/threads/${threadId}/runs/${runId}/events`, { headers }));
      expect(rest.at(-1)!.event).toMatchObject({ type: 'RUN_FINISHED', outcome: { type: 'cancelled' } });
      expect(rest.filter(({ id }) => id! <= seen.at(-1)!.id!)).toEqual([]);
      return rest.map(({ event }): any => event);
    }

    it('get a fresh stream of what is stored, if they are ahead of the journal', async () => {
      const events = await rejoinAfter('TOOL_CALL_START');
      expect(events.map(({ type }) => type)).toEqual([
        'RUN_STARTED',
        'MESSAGES_SNAPSHOT',
        'STATE_SNAPSHOT',
        'RUN_FINISHED',
      ]);
      expect(outline(events[1].messages)).toEqual(['go', 'Stored']);
    });

    it('get only its ending otherwise', async () => {
      const events = await rejoinAfter('TEXT_MESSAGE_CONTENT');
      expect(events.map(({ type }) => type)).toEqual(['CUSTOM', 'TEXT_MESSAGE_END', 'RUN_FINISHED']);
    });
  });

  it('ride through it with our client, when the connection dies with the replica', async () => {
    script = halfStreamed(true);
    const client = new AguiHttpAgent({ url: app.url, agent: 'job', headers: { authorization: 'Bearer alice' } });
    client.addMessage(userMessage('go'));
    await client.runAgent({}, { onToolCallStartEvent: () => app.nest.getHttpServer().closeAllConnections() });
    expect(outline(client.messages)).toEqual(SCREEN);
  });
});

describe('with interceptors', () => {
  it('a checkpoint covers what a slow one still held, and the input is not changed twice', async () => {
    const slow = {
      intercept: (run: AguiRun, next: any) =>
        next
          .handle({ messages: run.newMessages.map((each) => ({ ...each, content: `${each.content as string}!` })) })
          .pipe(concatMap((event) => setTimeout(5, event))),
    };
    const own = await startWorkers({
      ...setup,
      options: { interceptors: [slow, redact({ patterns: [/Done/g] } as any)] },
    });
    try {
      script = (run) => payments(run, (n) => n === 1 && run.attempt === 1 && setTimeout(300).then(() => die(run)));
      const { said } = await finish(own);
      expect(said.slice(0, -1)).toEqual(['go!', ...ALL_PAID.slice(1, -1)]);
      expect(said.at(-1)).not.toContain('Done');
      expect(ran).toEqual(['pay 0', 'pay 1', 'pay 2']);
    } finally {
      await own.close();
    }
  });
});

describe('a shutdown', () => {
  it.each([
    ['at the next checkpoint', 30_000, 'paid 1'],
    ['when its grace period ends', 100, 'Outcome unknown'],
  ])('hands a run over %s, without waiting for the lease or using up an attempt', async (_, graceMs, result) => {
    const own = { ...setup, database: freshDatabase(), workers: { maxAttempts: 1 } };
    const options = { shutdown: { graceMs }, timing: { leaseMs: 600_000 } };
    const first = await startWorkers({ ...own, options });
    const paying = gate();
    script = payments;
    inTool = async (run, { n }) => {
      if (n !== 1) return;
      paying.open();
      await (graceMs < 1000 ? hang(run.signal) : setTimeout(200));
    };
    const { threadId } = await first.workers.start(alice, 'job', 'go');
    await paying.opened;
    await first.close();
    expect(ran).toEqual(['pay 0', 'pay 1']);

    const second = await startWorkers({ ...own, options });
    try {
      expect(await second.settled(threadId)).toMatchObject([{ status: 'completed', attempts: 2 }]);
      const { messages } = await second.agui.getThread(alice, threadId);
      expect(outline(messages)).toEqual(['go', ...paid(0), ...paid(1, result), ...paid(2), 'Done.']);
      expect(ran).toEqual(['pay 0', 'pay 1', 'pay 2']);
    } finally {
      await second.close();
    }
  });
});

describe('the boot', () => {
  it('stops for a durable agent without the workers module', async () => {
    await expect(startApp({ providers: [Job, Tools] })).rejects.toThrow('"job" needs AguiWorkersModule');
  });

  it('stops for an adapter that cannot continue', async () => {
    @AguiAgent({ name: 'far', adapter: RemoteAdapter, durable: true })
    class Far {
      create() {}
    }
    await expect(startWorkers({ providers: [Far] })).rejects.toThrow(/"far" cannot be durable, since its adapter/);
  });
});
