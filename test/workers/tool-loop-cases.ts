import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable, type Type } from '@nestjs/common';
import { AguiAgent, AguiTool, type AguiAdapter } from 'nestjs-agui';
import { MockProvider, type ModelReply, type ModelRequest } from 'nestjs-agui/testing';
import { userMessage } from '../support/app.js';
import { freshDatabase } from '../support/database.js';
import type { FormatName } from '../support/models.js';
import { alice, crash, gate, startWorkers, type WorkersApp } from './support.js';

// The cases that every adapter with a loop of model steps and tools must pass. Each has a thread of its own, whose id is
// the user's message and an argument of every call, so that they can run side by side.

export interface ToolArgs {
  thread: string;
  n: number;
}

export interface Kit {
  format: FormatName;
  provider: MockProvider;
  /** What the agent's own tools do: `own`, and `guarded`, which needs an approval. The subagent has both too. */
  work(args: ToolArgs): Promise<string>;
}

export interface LoopFixture {
  adapter: Type<AguiAdapter<any, any, any>>;
  formats: readonly FormatName[];
  /** Agents by name. `main` runs on every format. A subagent's instructions are `subagent`. */
  agents: Record<string, (kit: Kit) => Promise<unknown>>;
  /** The run options of some of them. */
  options?: Record<string, object>;
  /** The framework passes on a result only when all tools of its step have ended. */
  reportsResultsTogether?: boolean;
  delegate(task: string): { name: string; args: object };
}

export interface Plan {
  /** The names of each step's tools. Their calls are numbered from 1, and those of the subagent from 11. */
  steps: string[][];
  subagent?: string[][];
  /** Where the replica is lost, once each: `tool 2`, or `text 1` and `arguments 1` in the step with that index. */
  crashes?: string[];
  /** The id of every call, as from a server that numbers them anew in each reply. */
  callId?: string;
  inTool?(n: number): unknown;
}

const never = new Promise<never>(() => {});
const frontendTools = [{ name: 'pick', description: 'Asks the page', parameters: { type: 'object' } }];

class Job {
  readonly threadId = randomUUID();
  readonly ran: number[] = [];
  readonly requests: ModelRequest[] = [];
  /** The index of the step that each request of the first turn asked for. */
  readonly asked: number[] = [];
  private readonly crashes: Set<string>;

  constructor(
    readonly plan: Plan,
    private readonly settle: (threadId: string) => Promise<void>,
  ) {
    this.crashes = new Set(plan.crashes);
  }

  crashesAt(place: string) {
    if (!this.crashes.delete(place)) return false;
    void this.settle(this.threadId).then(() => crash(this.threadId));
    return true;
  }
}

const step = (index: number, ...calls: [name: string, n: number, result?: string][]): string[] => [
  `Step ${index}.`,
  ...calls.map(([name, n]) => `${name} ${n}`),
  ...calls.map(([, n, result = `did ${n}`]) => `= ${result}`),
];
export const UNKNOWN = 'Outcome unknown';

const cases: (() => Promise<void>)[] = [];
let outcomes: Promise<PromiseSettledResult<void>[]> | undefined;

/** Like `it.concurrent`, during which Jest refuses the imports that frameworks make as they run. */
export function sideBySide(name: string, test: () => Promise<void>) {
  const index = cases.push(test) - 1;
  it(
    name,
    async () => {
      const outcome = (await (outcomes ??= Promise.allSettled(cases.map((each) => each()))))[index];
      if (outcome.status === 'rejected') throw outcome.reason;
    },
    120_000,
  );
}

export function durableLoopCases(fixture: LoopFixture) {
  const jobs = new Map<string, Job>();
  let provider: MockProvider;
  let app: WorkersApp;
  let providers: Type[];

  async function work({ thread, n }: ToolArgs) {
    const job = jobs.get(thread)!;
    job.ran.push(n);
    if (job.crashesAt(`tool ${n}`)) await never;
    await job.plan.inTool?.(n);
    return `did ${n}`;
  }

  @Injectable()
  class Tools {
    @AguiTool({ description: 'Pays' })
    pay(args: ToolArgs) {
      return work(args);
    }

    @AguiTool({ description: 'Reads', idempotent: true })
    read(args: ToolArgs) {
      return work(args);
    }

    @AguiTool({ description: 'Refunds', needsApproval: true })
    refund(args: ToolArgs) {
      return work(args);
    }
  }

  function reply(request: ModelRequest): ModelReply {
    const thread = [...jobs.keys()].find((id) => request.messages.some(({ text }) => text.includes(id.slice(0, 23))))!;
    const job = jobs.get(thread)!;
    job.requests.push(request);
    if (request.text === 'Thanks') return { text: 'Welcome.' };
    const isSubagent = request.instructions.startsWith('subagent');
    const steps = isSubagent ? job.plan.subagent! : job.plan.steps;
    const done = request.results.length;
    const index = steps.filter((_, at) => steps.slice(0, at + 1).flat().length <= done).length;
    if (!isSubagent) job.asked.push(index);
    const calls = steps[index]?.map((name, at) =>
      name === 'delegate'
        ? fixture.delegate(thread)
        : { id: job.plan.callId, name, args: { thread, n: done + at + (isSubagent ? 11 : 1) } },
    );
    const reasoning =
      request.format === 'openai-chat' ? undefined : { text: 'Hm.', signature: `sig${index}${randomUUID()}` };
    const whole = { reasoning, text: calls ? `Step ${index}.` : 'Done.', calls };
    if (job.crashesAt(`${isSubagent ? 'subagent ' : ''}text ${index}`)) return { reasoning, text: 'Half', end: 'hang' };
    if (!job.crashesAt(`arguments ${index}`)) return whole;
    return { ...whole, calls: [{ name: 'own', args: '{"thread":"' }], end: 'hang' };
  }

  function serve(name: string, format: FormatName) {
    @AguiAgent({
      name: `${name}-${format}`,
      adapter: fixture.adapter,
      options: fixture.options?.[name],
      tools: [Tools],
      durable: true,
    })
    class Served {
      private built?: Promise<unknown>;

      create() {
        return (this.built ??= fixture.agents[name]({ format, provider, work }));
      }
    }
    return Served;
  }

  /** Gives what has happened so far the time to be stored. The requests make that longer on a busy machine. */
  async function settle(threadId: string) {
    for (let round = 0; round < 4; round++) await Promise.all([sleep(150), app.runsOf(threadId)]);
  }

  function add(plan: Plan) {
    const job = new Job(plan, settle);
    jobs.set(job.threadId, job);
    return job;
  }

  /** What the thread says, in short, and the newest run. */
  async function read({ threadId }: Job, on = app) {
    const run = (await on.settled(threadId)).toSorted((a, b) => a.finishedAt.localeCompare(b.finishedAt)).at(-1);
    const thread = await on.agui.getThread(alice, threadId);
    const said: string[] = (thread.messages as any[]).slice(1).flatMap(({ role, content, toolCalls = [] }) => {
      const text = role === 'tool' ? `= ${content.slice(0, 15)}` : role !== 'reasoning' && content;
      const calls = toolCalls.map(({ function: fn }: any) => `${fn.name} ${JSON.parse(fn.arguments).n ?? ''}`.trim());
      return [...(text ? [text] : []), ...calls];
    });
    return { run, thread, said };
  }

  async function start(plan: Plan, agent = `main-${fixture.formats[0]}`) {
    const job = add(plan);
    const send = async (input: object) => {
      const events = await app.run(agent, { threadId: job.threadId, tools: frontendTools, ...input });
      expect(job.requests.flatMap(({ refusal }) => refusal ?? [])).toEqual([]);
      return { ...(await read(job)), ending: events.at(-1) as any };
    };
    const first = await send({ messages: [userMessage(job.threadId)] });
    const approve = ({ outcome }: any) =>
      send({
        resume: outcome.interrupts.map(({ id }: any) => ({
          interruptId: id,
          status: 'resolved',
          payload: { approved: true },
        })),
      });
    const nextTurn = async () => {
      expect((await send({ messages: [userMessage('Thanks')] })).said.at(-1)).toBe('Welcome.');
      return job.requests.at(-1)!;
    };
    return { job, ...first, send, approve, nextTurn };
  }

  const signatures = ({ messages }: ModelRequest) =>
    messages.flatMap((each) => (each.role === 'assistant' ? each.signatures.map((text) => text.slice(0, 4)) : []));

  beforeAll(async () => {
    provider = await MockProvider.start(reply);
    const others = Object.keys(fixture.agents).filter((name) => name !== 'main');
    providers = [
      Tools,
      ...fixture.formats.map((format) => serve('main', format)),
      ...others.map((name) => serve(name, fixture.formats[0])),
    ];
    app = await startWorkers({ providers, options: { clientTools: { enabled: true }, timing: { leaseMs: 8000 } } });
    // Loading a provider's package can take longer than a lease.
    for (const Served of providers.slice(1)) await app.nest.get(Served).create();
  }, 180_000);

  afterAll(async () => {
    await app.close();
    await provider.close();
  });

  // A request that the provider refuses never reaches the script, and the module would try again without native items.
  afterAll(() => expect(provider.requests.flatMap(({ refusal }) => refusal ?? [])).toEqual([]));

  it('runs undisturbed like any other agent', async () => {
    const { run, said, job } = await start({ steps: [['pay', 'own'], ['delegate']], subagent: [['own']] });
    expect(run).toMatchObject({ status: 'completed', attempts: 1 });
    expect(said.at(-1)).toBe('Done.');
    expect(job.ran.toSorted((a, b) => a - b)).toEqual([1, 2, 11]);
  });

  for (const format of fixture.formats)
    sideBySide(`goes on after a crash in its own tool and one in mid-text, on ${format}`, async () => {
      const plan = { steps: [['pay'], ['own'], ['own']], crashes: ['tool 2', 'text 3'] };
      const { run, said, job, nextTurn } = await start(plan, `main-${format}`);
      expect(run).toMatchObject({ status: 'completed', attempts: 3 });
      expect(said).toEqual([...step(0, ['pay', 1]), ...step(1, ['own', 2, UNKNOWN]), ...step(2, ['own', 3]), 'Done.']);
      expect(job.ran).toEqual([1, 2, 3]);
      expect(job.asked).toEqual([0, 1, 2, 3, 3]);
      const next = await nextTurn();
      const results = next.messages.filter(({ role }) => role === 'tool').map(({ text }) => text);
      expect(results).toEqual(['did 1', UNKNOWN, 'did 3'].map((text) => expect.stringContaining(text)));
      if (format !== 'openai-chat') expect(signatures(next)).toEqual(['sig0', 'sig1', 'sig2', 'sig3']);
    });

  sideBySide('starts over if it is lost in its first step, and drops half-streamed arguments', async () => {
    const { said, job } = await start({ steps: [['own'], ['pay']], crashes: ['text 0', 'arguments 1'] });
    expect(said).toEqual([...step(0, ['own', 1]), ...step(1, ['pay', 2]), 'Done.']);
    expect(job.ran).toEqual([1, 2]);
    expect(job.asked).toEqual([0, 0, 1, 1, 2]);
  });

  sideBySide('keeps what finished beside a call in flight, and runs only an idempotent one again', async () => {
    const plan: Plan = { steps: [['pay', 'pay', 'read']], crashes: ['tool 3'], inTool: (n) => n === 2 && never };
    const { said, job, nextTurn } = await start(plan);
    expect(said.toSorted()).toEqual([...step(0, ['pay', 1], ['pay', 2, UNKNOWN], ['read', 3]), 'Done.'].toSorted());
    expect(job.ran).toEqual([1, 2, 3, 3]);
    expect(job.asked).toEqual([0, 1]);
    await nextTurn();
  });

  sideBySide('does not repeat its own tool that finished beside a lost one', async () => {
    const { said, job } = await start({ steps: [['own', 'own']], crashes: ['tool 2'] });
    const finished = fixture.reportsResultsTogether ? UNKNOWN : 'did 1';
    expect(said).toEqual([...step(0, ['own', 1, finished], ['own', 2, UNKNOWN]), 'Done.']);
    expect(job.ran).toEqual([1, 2]);
  });

  sideBySide('tells apart the calls of a server that repeats their ids', async () => {
    const plan = { steps: [['pay'], ['own'], ['pay'], ['own']], crashes: ['tool 2', 'tool 3'], callId: 'call_0' };
    const { said, job, nextTurn } = await start(plan, 'main-openai-chat');
    const lost = [...step(1, ['own', 2, UNKNOWN]), ...step(2, ['pay', 3, UNKNOWN])];
    expect(said).toEqual([...step(0, ['pay', 1]), ...lost, ...step(3, ['own', 4]), 'Done.']);
    expect(job.ran).toEqual([1, 2, 3, 4]);
    const results = (await nextTurn()).messages.filter(({ role }) => role === 'tool').map(({ text }) => text);
    expect(results).toEqual(['did 1', UNKNOWN, UNKNOWN, 'did 4'].map((text) => expect.stringContaining(text)));
  });

  sideBySide('keeps the result of a call that the framework refused at once', async () => {
    const { run, job, nextTurn } = await start({ steps: [['missing', 'own']], crashes: ['tool 2'] });
    expect(run).toMatchObject({ status: 'completed', attempts: 2 });
    expect(job.asked).toEqual([0, 1]);
    expect(job.ran).toEqual([2]);
    await nextTurn();
  });

  for (const name of ['refund', 'guarded'])
    sideBySide(`still asks for the approval of ${name} beside a lost call`, async () => {
      const format = fixture.formats.includes('anthropic') ? 'anthropic' : fixture.formats[0];
      const plan = { steps: [[name, 'own']], crashes: ['tool 2', 'tool 1'] };
      const { run, job, ending, approve, nextTurn } = await start(plan, `main-${format}`);
      expect(run).toMatchObject({ status: 'interrupted', attempts: 2 });
      expect(job.ran).toEqual([2]);

      const { said } = await approve(ending);
      expect(said).toEqual([...step(0, [name, 1, UNKNOWN], ['own', 2, UNKNOWN]), 'Done.']);
      expect(job.ran).toEqual([2, 1]);
      expect(job.asked).toEqual([0, 1]);
      expect(signatures(await nextTurn())).toEqual(['sig0', 'sig1']);
    });

  sideBySide('still waits for the frontend beside a lost call', async () => {
    const { run, job, thread, send } = await start({ steps: [['pick', 'pay']], crashes: ['tool 2'] });
    expect(run).toMatchObject({ attempts: 2 });
    const toolCallId = (thread.messages as any[]).find(({ toolCalls }) => toolCalls).toolCalls[0].id;
    const { said } = await send({ messages: [{ id: randomUUID(), role: 'tool', toolCallId, content: 'did 1' }] });
    expect(said.toSorted()).toEqual([...step(0, ['pick', 1], ['pay', 2, UNKNOWN]), 'Done.'].toSorted());
    expect(signatures(job.requests.at(-1)!)).toEqual(['sig0']);
  });

  sideBySide("keeps what a lost subagent's tools did, and goes on with its caller", async () => {
    const plan = { steps: [['delegate']], subagent: [['own'], ['own']], crashes: ['tool 12'] };
    const { run, said, job, nextTurn } = await start(plan);
    expect(run).toMatchObject({ status: 'completed', attempts: 2 });
    const subagent = [...step(0, ['own', 11]), ...step(1, ['own', 12, UNKNOWN])];
    expect(said.toSorted()).toEqual(
      ['Step 0.', fixture.delegate('').name, ...subagent, `= ${UNKNOWN}`, 'Done.'].toSorted(),
    );
    expect(job.ran).toEqual([11, 12]);
    expect(job.asked).toEqual([0, 1]);
    await nextTurn();
  });

  sideBySide("does not run a subagent's approved call twice", async () => {
    const plan = { steps: [['delegate']], subagent: [['guarded']], crashes: ['tool 11'] };
    const { job, ending, approve, nextTurn } = await start(plan);
    const { run, said } = await approve(ending);
    expect(run).toMatchObject({ status: 'completed', attempts: 2 });
    expect(said.at(-1)).toBe('Done.');
    expect(job.ran).toEqual([11]);
    await nextTurn();
  });

  it('is handed over after the step at work, with nothing lost', async () => {
    const options = { shutdown: { graceMs: 30_000 }, timing: { leaseMs: 600_000 } };
    const setup = { providers, database: freshDatabase(), options };
    const first = await startWorkers(setup);
    const working = gate();
    const inTool = (n: number) => n === 2 && (working.open(), settle(job.threadId));
    const job: Job = add({ steps: [['pay'], ['own', 'pay'], ['own']], inTool });
    await first.workers.start(alice, `main-${fixture.formats[0]}`, job.threadId, { threadId: job.threadId });
    await working.opened;
    await first.close();
    expect(job.ran.toSorted((a, b) => a - b)).toEqual([1, 2, 3]);

    const second = await startWorkers(setup);
    try {
      const { run, said } = await read(job, second);
      expect(run).toMatchObject({ status: 'completed', attempts: 2 });
      const steps = [step(0, ['pay', 1]), step(1, ['own', 2], ['pay', 3]), step(2, ['own', 4])];
      expect(said.toSorted()).toEqual([...steps.flat(), 'Done.'].toSorted());
      expect(job.ran.toSorted((a, b) => a - b)).toEqual([1, 2, 3, 4]);
      expect(signatures(job.requests.at(-1)!)).toEqual(['sig0', 'sig1', 'sig2']);
    } finally {
      await second.close();
    }
  });

  return { start, step, format: fixture.formats[0] };
}
