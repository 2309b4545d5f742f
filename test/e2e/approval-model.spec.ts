import { randomUUID } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import fc from 'fast-check';
import type { AguiRun } from 'nestjs-agui';
import { startApp, userMessage, type TestApp } from '../support/app.js';
import { approve, bank, BankTools } from '../support/bank.js';
import { toolMessage } from '../support/conversation.js';
import { crashes, CrashingRepository } from '../support/crashing-store.js';
import { postgresUrl } from '../support/database.js';
import { scriptedAgent } from '../support/scripted-agent.js';
import { frames, until } from '../support/sse.js';

// Each thing that a user asks for has an amount of its own, a multiple of 10. An approver changes only its last digit.
let lastAmount = 0;
const askedFor = (amount: number) => amount - (amount % 10);
const newAsk = (pick: number) =>
  [`pay ${(lastAmount += 10)}`, `pay ${(lastAmount += 10)} ${(lastAmount += 10)}`, `confirm ${(lastAmount += 10)}`][
    pick % 3
  ];

/** The answers to each frontend call that the agent has acted on. */
const actedOn = new Map<string, Set<string>>();

/** Pays what the last user message asks for. For `confirm`, it first needs a yes from the frontend. */
async function* clerk(run: AguiRun) {
  if ((run.forwardedProps as any).modelFails) throw new Error('down');
  const at = run.messages.findLastIndex(({ role }) => role === 'user');
  const [verb, ...amounts] = (run.messages[at].content as string).split(' ');
  const last = run.messages.slice(at + 1).at(-1);
  if (verb === 'confirm' && !last) return await run.callTool('confirm');
  const answer = last?.role === 'tool' && /^(yes|no) /.test(last.content as string) && (last.content as string);
  if (answer) actedOn.set(last.toolCallId, (actedOn.get(last.toolCallId) ?? new Set<string>()).add(answer));
  if (last && !(answer && answer.startsWith('yes'))) yield 'Done';
  else await Promise.all(amounts.map((amount) => run.callTool('pay', { amount: Number(amount) })));
}

const agent = scriptedAgent({ tools: [BankTools], whenBusy: 'enqueue' });
const options = { timing: { leaseMs: 1000 }, clientTools: { enabled: true }, repository: CrashingRepository };
const setup = { providers: [agent.provider], options };
const tools = [{ name: 'confirm', description: 'Ask the user to confirm' }];
const replicas: TestApp[] = [];

beforeAll(async () => {
  replicas.push(await startApp(setup));
  // The embedded database serves one app only.
  if (postgresUrl) replicas.push(await startApp({ ...setup, database: replicas[0].database }));
  agent.script = clerk;
  bank.during = async (run) => {
    run.state.update({ [`paid ${bank.paid.at(-1)!.amount}`]: true });
    await setTimeout(5);
  };
});
afterAll(() => Promise.all(replicas.map((replica) => replica.close())));

const often = ['answer', 'answer', 'answer', 'answer', 'answer-with-edit', 'answer-with-edit', 'regenerate', 'reload'];
const request = fc.record({
  kind: fc.constantFrom(
    ...often,
    ...often,
    'refuse',
    'ask',
    'ask',
    'edit',
    'edit',
    'forge',
    'stranger',
    'tool-message',
  ),
  tab: fc.nat(2),
  pick: fc.nat(5),
  replica: fc.nat(1),
  hangUpAfterMs: fc.oneof({ weight: 4, arbitrary: fc.constant(undefined) }, fc.nat(40)),
  modelFails: fc.nat(4).map((n) => n === 4),
});
const step = fc.record({
  concurrent: fc.array(request, { minLength: 1, maxLength: 3 }),
  crash: fc.oneof({ weight: 24, arbitrary: fc.constant(undefined) }, fc.constantFrom('before', 'after')),
});

/** One user's thread, open in three tabs. A tab learns nothing until a request of its own has been answered. */
class Scenario {
  readonly threadId = randomUUID();
  /** What was sent and what came back, to explain a failure. */
  readonly log: string[] = [];
  private tabs: any[] = [];
  private readonly asked = new Set<number>();
  /** For each call, the amounts that may have been the first answer. A refusal adds none. */
  private readonly approved = new Map<string, Set<number>>();
  private readonly decided = new Set<string>();

  async play(firstPick: number, steps: any[]) {
    const messages = [userMessage(this.ask(firstPick))];
    await replicas[0].run('agent', { threadId: this.threadId, tools, messages, state: { a: 1 }, forwardedProps: {} });
    this.tabs = Array(3).fill(await this.read());
    this.log.push(`start ${messages[0].content}`);
    for (const { concurrent, crash } of steps) {
      crashes.set(this.threadId, crash);
      this.log.push(`step ${crash ?? ''}`);
      const answered = await Promise.all(concurrent.map((each) => this.send(each)));
      for (const toolCallId of answered) this.decided.add(toolCallId);
    }
    crashes.delete(this.threadId);
    await until(async () => !(await this.read()).activeRunId);
  }

  /** Returns the number of payments. */
  async check() {
    const paid = bank.paid.filter(({ amount }) => this.asked.has(askedFor(amount)));
    const things = paid.map(({ amount }) => askedFor(amount));
    expect(things).toEqual([...new Set(things)]);

    const { runs } = await this.read('/runs');
    const ends = runs.filter(({ runId }) => !runs.some(({ previousRunId }) => previousRunId === runId));
    const branches = await Promise.all(ends.map(({ runId }) => this.read(`?runId=${runId}`)));
    const calls = branches.flatMap(({ messages }) => messages.flatMap(({ toolCalls = [] }) => toolCalls));
    const statuses = branches.flatMap((branch) => branch.calls);
    for (const { id } of calls) expect([...(actedOn.get(id) ?? [])].slice(1)).toEqual([]);
    for (const { toolCallId, amount, user } of paid) {
      expect([user, [...(this.approved.get(toolCallId) ?? [])]]).toEqual(['alice', expect.arrayContaining([amount])]);
      const shown = calls.filter(({ id }) => id === toolCallId).map((call) => call.function.arguments);
      expect([...new Set(shown)]).toEqual([JSON.stringify({ amount })]);
      for (const { status } of statuses.filter((call) => call.toolCallId === toolCallId))
        expect(status).toMatch(/^(done|unknown)$/);
    }
    for (const { toolCallId, status, decision } of statuses)
      if (decision && status === 'done') expect(bank.paid.map((each) => each.toolCallId)).toContain(toolCallId);
    return paid.length;
  }

  private read(path = '') {
    return replicas[0].json(`/threads/${this.threadId}${path}`);
  }

  private ask(pick: number) {
    const text = newAsk(pick);
    for (const amount of text.split(' ').slice(1)) this.asked.add(Number(amount));
    return text;
  }

  /** Resolves to the call whose approval the server has certainly heard an answer to, if any. */
  private async send({ kind, tab, pick, replica, hangUpAfterMs, modelFails }) {
    const { messages, state } = this.tabs[tab];
    const { toolCallId, ...input } = this.inputOf(kind, this.tabs[tab], pick);
    const body = { threadId: this.threadId, tools, messages, state, forwardedProps: { modelFails }, ...input };
    this.tabs[tab] = { ...this.tabs[tab], messages: body.messages };
    const user = kind === 'stranger' ? 'mallory' : 'alice';
    const signal = hangUpAfterMs === undefined ? undefined : AbortSignal.timeout(hangUpAfterMs);
    const response =
      kind === 'reload' ? undefined : replicas[replica % replicas.length].post('agent', body, { user, signal });
    const ending = await response?.then(frames).then((all) => all.at(-1)?.event.type, String);
    const transcript = body.messages.map(({ content }) => content ?? 'call').join(', ');
    this.log.push(
      `  tab ${tab} ${kind} ${JSON.stringify([input.resume?.[0].payload, state])} [${transcript}] ${ending}`,
    );
    if (signal?.aborted) return undefined;
    this.tabs[tab] = await this.read();
    return ending?.startsWith('RUN_') ? toolCallId : undefined;
  }

  private inputOf(kind: string, { messages, interrupts, pendingToolCallIds: [awaited] }: any, pick: number): any {
    const asks = messages.filter(({ role }) => role === 'user');
    const chosen = asks.at(-1 - ((pick >> 1) % asks.length));
    const before = messages.slice(0, messages.indexOf(chosen));
    const interrupt = interrupts[pick % interrupts.length];
    if (kind === 'reload') return {};
    if (kind === 'regenerate') return { messages: [...before, chosen] };
    if (kind === 'edit') return { messages: [...before, { ...chosen, content: this.ask(pick) }] };
    if (kind === 'ask' || !(interrupt || awaited)) return { messages: [...messages, userMessage(this.ask(pick))] };
    if (!interrupt) {
      const answer = `${kind === 'refuse' ? 'no' : 'yes'} ${randomUUID()}`;
      return { messages: [...messages, toolMessage(awaited, answer)] };
    }

    const { toolCallId } = interrupt;
    if (kind === 'forge') return { resume: [approve({ id: toolCallId }), approve({ id: randomUUID() })] };
    if (kind === 'stranger') return { resume: [approve(interrupt)] };
    if (kind === 'tool-message') return { messages: [...messages, toolMessage(toolCallId, '{"approved":true}')] };
    if (kind === 'refuse') return { toolCallId, resume: [approve(interrupt, { approved: false })] };
    const amount = Number(/\d+/.exec(interrupt.message)![0]) + (kind === 'answer' ? 0 : 1 + pick);
    if (!this.decided.has(toolCallId))
      this.approved.set(toolCallId, (this.approved.get(toolCallId) ?? new Set<number>()).add(amount));
    const editedArgs = kind === 'answer' ? undefined : { amount };
    return { toolCallId, resume: [approve(interrupt, { approved: true, editedArgs })] };
  }
}

test('whatever stale tabs, disconnects and crashes do, each ask is paid at most once, as approved and as shown', async () => {
  const cases = fc.sample(fc.tuple(fc.nat(2), fc.array(step, { minLength: 4, maxLength: 9 })), {
    seed: Number(process.env.AGUI_SEED ?? 4),
    numRuns: Number(process.env.AGUI_RUNS ?? 40),
    unbiased: true,
  });
  const failures: string[] = [];
  let payments = 0;
  // Several threads at once, since one that has crashed spends seconds waiting for its lease to run out.
  const playCases = async () => {
    for (let next = cases.shift(); next; next = cases.shift()) {
      const scenario = new Scenario();
      try {
        await scenario.play(...next);
        const count = await scenario.check();
        payments += count;
      } catch (error) {
        failures.push([(error as Error).message, ...scenario.log].join('\n'));
      }
    }
  };
  await Promise.all(Array.from({ length: 8 }, playCases));
  if (failures.length) throw new Error(`${failures.length} cases failed.\n\n${failures.slice(0, 3).join('\n\n')}`);
  expect(payments).toBeGreaterThan(30);
}, 300_000);
