import { randomUUID } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { AguiService, type AguiInterceptor } from 'nestjs-agui';
import { PostgresRepository, PostgresRunStore, type EndedRun, type Lease } from 'nestjs-agui/store';
import { map } from 'rxjs';
import { TokenQuota } from '../../examples/docs/usage.js';
import { startApp, userMessage, type TestApp } from '../support/app.js';
import { approve, bank, BankTools } from '../support/bank.js';
import { aborted, gate, scriptedAgent } from '../support/scripted-agent.js';
import { framesOf, take, textOf, until } from '../support/sse.js';

const agent = scriptedAgent({ tools: [BankTools] });
const summariser = scriptedAgent({ name: 'summariser' });
const brief = scriptedAgent({ name: 'brief', history: { maxTurns: 1, summarise: 'summariser' } });

/** The user whose runs can neither renew their lease nor commit, as if their replica had died. */
let dead: string | undefined;
class MortalRuns extends PostgresRunStore {
  override renew = async (lease: Lease) => lease.owner.userId !== dead && super.renew(lease);
  override finish = async (run: EndedRun) =>
    (run.lease.owner.userId !== dead || run.status === 'failed') && super.finish(run);
}
@Injectable()
class MortalRepository extends PostgresRepository {
  override readonly runs = new MortalRuns(this.database, this.codec, this.settings.timing.leaseMs);
}

const moderation: AguiInterceptor = {
  intercept: (run, next) =>
    next.handle().pipe(
      map((event: any) => {
        if (run.text !== 'moderated' || event.type !== 'RUN_FINISHED') return event;
        return { ...event, usage: [{ model: 'moderator', inputTokens: 7 }, ...event.usage] };
      }),
    ),
  beforeModelCall(_, { model }) {
    if (model === 'unpriced') throw new Error('password=hunter2');
  },
};

let app: TestApp;
let user: string;
let threadId: string;
beforeAll(async () => {
  const options = { interceptors: [moderation, TokenQuota] };
  app = await startApp({ providers: [agent.provider, summariser.provider, brief.provider], options });
});
afterAll(() => app.close());
beforeEach(() => {
  [user, threadId] = [randomUUID(), randomUUID()];
  bank.reset();
});

const usage = (query = {}, of = app) => of.nest.get(AguiService).usage({ userId: user, ...query });
const say = (text: string, name = 'agent') => app.run(name, { threadId, messages: [userMessage(text)] }, { user });
const isText = ({ type }) => type === 'TEXT_MESSAGE_CONTENT';
const LONG_PROMPT = 'word '.repeat(120_000);

describe('usage', () => {
  test('is grouped by model, with cached and reasoning tokens', async () => {
    const large = { inputTokens: 100, outputTokens: 20, cachedInputTokens: 60, cacheWriteInputTokens: 5 };
    agent.script = async (_, context) => {
      for (const reasoningTokens of [3, 4])
        (await context.beforeModelCall({ provider: 'p', model: 'large' })).end({ ...large, reasoningTokens });
      context.addUsage({ model: 'sm\0all', inputTokens: 1, outputTokens: 2 });
    };
    await say('hi');
    expect(await usage({ groupBy: ['model', 'provider'] })).toMatchObject([
      { provider: 'p', model: 'large', runs: 1, totalTokens: 240, cachedInputTokens: 120, reasoningTokens: 7 },
      { provider: '', model: 'small', runs: 1, totalTokens: 3, cachedInputTokens: 0 },
    ]);
    expect(await usage()).toMatchObject([{ runs: 1, totalTokens: 243, cacheWriteInputTokens: 10, estimatedTokens: 0 }]);
    expect(await usage({ model: 'small' })).toMatchObject([{ totalTokens: 3 }]);
  });

  test('of a call that a disconnect cuts off is estimated, and marked as such', async () => {
    agent.script = async function* (run, context) {
      context.addUsage({ model: 'm', inputTokens: 5 });
      await context.beforeModelCall({ model: 'm' });
      yield 'four'.repeat(50);
      await aborted(run);
    };
    const client = new AbortController();
    const input = { threadId, messages: [userMessage(LONG_PROMPT, 'a')] };
    await take(framesOf(await app.post('agent', input, { user, signal: client.signal })), isText);
    client.abort();
    await until(async () => (await app.json(`/threads/${threadId}/runs`, { user })).runs[0].finishedAt);
    const [row] = await usage({ groupBy: ['model'] });
    expect(row).toMatchObject({ model: 'm', outputTokens: 50, estimatedTokens: row.totalTokens - 5 });
    expect(row.inputTokens / 150_000).toBeCloseTo(1);
  });

  test('counts a file in a prompt by its kind, and not by its base64', async () => {
    const base64 = 'A'.repeat(400_000);
    const prompt = [{ url: `data:image/png;base64,${base64}` }, { data: base64 }, Buffer.alloc(9000), { text: base64 }];
    agent.script = async function* (_, context) {
      await context.beforeModelCall({ prompt });
      yield 'The provider reports no usage.';
    };
    await say('hi');
    expect(await usage()).toMatchObject([{ inputTokens: 106_000, outputTokens: 8, estimatedTokens: 106_008 }]);
  });

  test.each([
    ['is reported', (call) => call.end({ inputTokens: 9 }), { runs: 1, totalTokens: 9 }],
    ['fails without output', () => Promise.reject(new Error('Overloaded')), { runs: 0, totalTokens: 0 }],
  ])('of a call under way is an estimate, until the call %s', async (_, end, counted) => {
    const answer = gate();
    agent.script = async (_, context) => {
      const call = await context.beforeModelCall({ prompt: LONG_PROMPT });
      await answer.opened;
      await end(call);
    };
    const run = say('hi');
    await until(async () => (await usage())[0].estimatedTokens === 150_000);
    answer.open();
    await run;
    expect(await usage()).toMatchObject([{ ...counted, estimatedTokens: 0 }]);
  });

  test('that an interceptor adds to the closing event is counted', async () => {
    agent.script = (_, context) => context.addUsage({ model: 'm', inputTokens: 2 });
    await say('moderated');
    expect(await usage({ groupBy: ['model'] })).toMatchObject([
      { model: 'm', totalTokens: 2 },
      { model: 'moderator', totalTokens: 7 },
    ]);
  });

  test('of a lost run survives, and is counted once', async () => {
    const options = { repository: MortalRepository, timing: { leaseMs: 1500 } };
    const mortal = await startApp({ providers: [agent.provider], options });
    agent.script = async function* (run, context) {
      (await context.beforeModelCall({ model: 'm' })).end({ inputTokens: 100, outputTokens: 20 });
      await context.beforeModelCall({ model: 'm', prompt: 'four'.repeat(1000) });
      yield 'four';
      await aborted(run);
    };
    try {
      const events = mortal.run('agent', { threadId, messages: [userMessage('hi')] }, { user });
      await until(async () => (await usage({}, mortal))[0].estimatedTokens);
      dead = user;
      await events;
      const read = async () => (await mortal.json(`/threads/${threadId}/runs`, { user })).runs;
      expect(await until(async () => (await read()).find((run) => run.finishedAt))).toMatchObject({
        error: { code: 'run_lost' },
        usage: [{ model: 'm', totalTokens: 120 }],
      });
      expect(await usage({}, mortal)).toMatchObject([{ runs: 1, totalTokens: 1121, estimatedTokens: 1001 }]);
    } finally {
      await mortal.close();
    }
  });
});

describe('the quota recipe', () => {
  const spendAll = (context) => context.addUsage({ inputTokens: 1_000_000 });

  test('holds for parallel runs, to within the calls under way', async () => {
    const [runs, perCall] = [5, 50_000];
    agent.script = async (_, context) => {
      for (let step = 0; step < 20; step++) (await context.beforeModelCall()).end({ inputTokens: perCall });
    };
    const start = () => app.run('agent', { messages: [userMessage('go')] }, { user });
    const endings = (await Promise.all(Array.from({ length: runs }, start))).map((events) => events.at(-1).code);
    const [{ totalTokens }] = await usage();
    expect(endings).toEqual(Array(runs).fill('quota_exceeded'));
    expect(totalTokens).toBeGreaterThanOrEqual(1_000_000);
    expect(totalTokens).toBeLessThan(1_000_000 + runs * perCall);
  });

  test('lets a user without tokens deny a payment', async () => {
    agent.script = async (run, context) => {
      await context.beforeModelCall();
      spendAll(context);
      await run.callTool('pay', { amount: 50 });
    };
    const [interrupt] = (await say('pay')).at(-1).outcome.interrupts;
    const answer = (approved: boolean) => ({ threadId, resume: [approve(interrupt, { approved })] });
    const events = await app.run('agent', answer(false), { user });
    expect(events.slice(-2)).toMatchObject([
      { type: 'TOOL_CALL_RESULT', content: expect.stringContaining('denied') },
      { type: 'RUN_ERROR', code: 'quota_exceeded', message: 'You have used your tokens for today.' },
    ]);
    await (await app.post('agent', answer(true), { user })).text();
    expect(bank.paid).toEqual([]);
    expect((await app.json(`/threads/${threadId}`, { user })).interrupts).toEqual([]);
  });

  test('refuses the summariser, and an agent cannot go on after a refusal', async () => {
    const called: string[] = [];
    summariser.script = (_, context) => context.beforeModelCall().then(() => String(called.push('summariser')));
    brief.script = (_, context) => spendAll(context);
    await say('one', 'brief');
    expect((await say('two', 'brief')).at(-1).code).toBe('quota_exceeded');
    agent.script = (_, context) => context.beforeModelCall().catch(() => 'Going on');
    const events = await say('three');
    expect([called, textOf(events), events.at(-1).code]).toEqual([[], '', 'quota_exceeded']);
  });

  test('a hook that fails refuses the call, and keeps its error from the client', async () => {
    agent.script = (_, context) => context.beforeModelCall({ model: 'unpriced' }).then(() => 'Called');
    expect((await say('hi')).slice(1)).toEqual([
      { type: 'RUN_ERROR', code: 'agent_error', message: 'The agent failed.' },
    ]);
  });
});
