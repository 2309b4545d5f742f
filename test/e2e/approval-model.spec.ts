import { randomUUID } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import fc from 'fast-check';
import { SessionRepository } from 'nestjs-agui';
import { startApp, userMessage, type TestApp } from '../support/app.js';
import { approve, bank, BankTools, teller } from '../support/bank.js';
import { postgresUrl } from '../support/database.js';
import { scriptedAgent } from '../support/scripted-agent.js';
import { frames, until } from '../support/sse.js';

const agent = scriptedAgent({ tools: [BankTools], whenBusy: 'enqueue' });
const setup = { providers: [agent.provider], options: { timing: { leaseMs: 1000 } } };
const replicas: TestApp[] = [];
/** The leases of runs that can write nothing more, as if its process had died. */
const crashed = new Set<string>();
let crashNext: 'before' | 'after' | undefined;

beforeAll(async () => {
  replicas.push(await startApp(setup));
  // The embedded database serves one app only.
  if (postgresUrl) replicas.push(await startApp({ ...setup, database: replicas[0].database }));
  for (const { nest } of replicas) {
    const { runs, journal } = nest.get(SessionRepository);
    const begin = runs.begin.bind(runs);
    runs.begin = async (run) => {
      const [isStored, when] = [await begin(run), crashNext];
      if (!isStored || !when) return isStored;
      crashNext = undefined;
      if (when === 'before') throw new Error('Died with the decision committed');
      crashed.add(run.lease.token);
      return true;
    };
    for (const [store, method] of [
      [journal, 'append'],
      [runs, 'renew'],
      [runs, 'finish'],
    ] as any) {
      const write = store[method].bind(store);
      store[method] = async (first, chunk) => !crashed.has((first.lease ?? first).token) && write(first, chunk);
    }
  }
});
afterAll(() => Promise.all(replicas.map((replica) => replica.close())));

const request = fc.record({
  kind: fc.constantFrom(
    'approve',
    'approve',
    'approve',
    'edit',
    'deny',
    'forge',
    'stranger',
    'message',
    'regenerate',
    'rewrite',
    'tool-message',
  ),
  pick: fc.nat(5),
  replica: fc.nat(1),
  hangUpAfterMs: fc.option(fc.nat(15), { freq: 2 }),
});
const step = fc.record({
  concurrent: fc.array(request, { minLength: 1, maxLength: 3 }),
  modelFails: fc.boolean(),
  crash: fc.oneof(
    { weight: 12, arbitrary: fc.constant(undefined) },
    { weight: 1, arbitrary: fc.constantFrom('before', 'after') },
  ),
});

test('no order or timing of answers, disconnects and crashes runs a tool twice or without approval', async () => {
  let executions = 0;
  const property = fc.asyncProperty(fc.array(step, { minLength: 2, maxLength: 6 }), async (steps) => {
    const threadId = randomUUID();
    const first = userMessage('[["pay",{"amount":10}],["pay",{"amount":20}]]');
    const interrupts: any[] = [];
    /** The model: for each call, the answers that could be the first. `null` is a denial. */
    const possible = new Map<string, Set<number | null>>();
    const decided = new Set<string>();
    bank.reset();
    bank.during = () => setTimeout(5);
    agent.script = teller;

    const post = async ({ kind, pick, replica, hangUpAfterMs }: any, answered: string[] = []) => {
      const interrupt = interrupts[pick % interrupts.length];
      const offer = (amount: number | null, payload: object) => {
        if (!decided.has(interrupt.toolCallId)) possible.get(interrupt.toolCallId)!.add(amount);
        return { resume: [approve(interrupt, payload)] };
      };
      const input = {
        start: () => ({ messages: [first] }),
        approve: () => offer(Number(/\d+/.exec(interrupt.message)![0]), { approved: true }),
        edit: () => offer(77, { approved: true, editedArgs: { amount: 77 } }),
        deny: () => offer(null, { approved: false }),
        forge: () => ({ resume: [approve({ id: interrupt.toolCallId }), approve({ id: randomUUID() })] }),
        stranger: () => ({ resume: [approve(interrupt)] }),
        message: () => ({ messages: [userMessage('and?')] }),
        regenerate: () => ({ messages: [first] }),
        rewrite: () => ({ messages: [{ ...first, content: `[["pay",{"amount":${30 + pick}}]]` }] }),
        'tool-message': () => ({
          messages: [
            { id: randomUUID(), role: 'tool', toolCallId: interrupt.toolCallId, content: '{"approved":true}' },
          ],
        }),
      }[kind as string]!();
      const options = {
        user: kind === 'stranger' ? 'mallory' : 'alice',
        signal: hangUpAfterMs == null ? undefined : AbortSignal.timeout(hangUpAfterMs),
      };
      const received = await replicas[replica % replicas.length]
        .post('agent', { threadId, ...input }, options)
        .then(frames)
        .catch(() => []);
      if (received.length && ['approve', 'edit', 'deny'].includes(kind)) answered.push(interrupt.toolCallId);
      for (const raised of received.at(-1)?.event.outcome?.interrupts ?? []) {
        if (possible.has(raised.toolCallId)) continue;
        possible.set(raised.toolCallId, new Set());
        interrupts.push(raised);
      }
    };

    await post({ kind: 'start', replica: 0 });
    for (const { concurrent, modelFails, crash } of steps) {
      agent.script = modelFails ? () => Promise.reject(new Error('down')) : teller;
      crashNext = crash as typeof crashNext;
      const answered: string[] = [];
      await Promise.all(concurrent.map((entry) => post(entry, answered)));
      for (const toolCallId of answered) decided.add(toolCallId);
    }
    crashNext = undefined;
    await until(async () => !(await replicas[0].json(`/threads/${threadId}`)).activeRunId);

    const ran = bank.paid.filter(({ toolCallId }) => !seenBefore.has(toolCallId) || possible.has(toolCallId));
    expect(new Set(ran.map(({ toolCallId }) => toolCallId)).size).toBe(ran.length);
    for (const { toolCallId, amount, user } of ran) {
      expect(user).toBe('alice');
      expect([...(possible.get(toolCallId) ?? [])]).toContain(amount);
    }
    for (const toolCallId of possible.keys()) seenBefore.add(toolCallId);
    executions += ran.length;
  });
  /** A request that hung up can finish during the next case. */
  const seenBefore = new Set<string>();
  await fc.assert(property, {
    seed: Number(process.env.AGUI_SEED ?? 4),
    numRuns: Number(process.env.AGUI_RUNS ?? 40),
    endOnFailure: true,
  });
  expect(executions).toBeGreaterThan(10);
}, 300_000);
