import { randomUUID } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { AguiAgent, AguiTool, type AguiRun } from 'nestjs-agui';
import { SessionRepository } from 'nestjs-agui/store';
import { MockProvider, type ModelReply, type ModelRequest } from 'nestjs-agui/testing';
import { userMessage } from '../support/app.js';
import { freshDatabase } from '../support/database.js';
import { until } from '../support/sse.js';
import { alice, crash, gate, hang, outline, startWorkers, type WorkersApp } from './support.js';

const scenes = new Map<string, Scene>();

export const UNKNOWN = '= Outcome unknown';
export const call = (name: string, key: string) => ({ name, args: { key } });
export const shown = (name: string, key: string) => `${name}({"key":"${key}"})`;

/** One thread with a provider of its own, so that tests can wait for their crashes side by side. */
export class Scene {
  readonly threadId = randomUUID();
  /** The work that was begun, by its key. */
  readonly ran: string[] = [];
  /** What to do in the middle of the work with a key, the first time. */
  during: Record<string, () => unknown> = {};
  build!: (run: AguiRun) => unknown;
  script!: (request: ModelRequest) => ModelReply | string | Promise<ModelReply | string>;
  provider!: MockProvider;
  run!: AguiRun;
  /** What the thread's runs have stored, as JSON. */
  readonly checkpoints: { event: number; json: string }[] = [];
  readonly journal: { id: number; json: string }[] = [];
  readonly records: string[] = [];
  private readonly happened = new Set<string>();

  constructor(
    public app: WorkersApp,
    readonly agent = 'job',
  ) {
    scenes.set(this.threadId, this);
  }

  async work(key: string) {
    this.ran.push(key);
    if (this.isFirst(key)) await this.during[key]?.();
    return `did ${key}`;
  }

  isFirst(what: string) {
    return !this.happened.has(what) && Boolean(this.happened.add(what));
  }

  /** Loses the replica, once a checkpoint holds or covers the text `saved`. */
  readonly die = async (saved?: string) => {
    const { signal } = this.run;
    if (saved) await this.saved(saved);
    crash(this.threadId);
    await hang(signal);
  };

  saved(text: string) {
    return until(() => {
      const id = this.journal.find(({ json }) => json.includes(text))?.id ?? Infinity;
      return this.checkpoints.some(({ event, json }) => event >= id || json.includes(text));
    });
  }

  /** The first time, the reply never ends, and the replica is lost once its journal has the text `seen`. */
  cut(reply: ModelReply, seen: string, saved?: string): ModelReply {
    if (!this.isFirst(`cut ${seen}`)) return reply;
    void this.shows(seen)
      .then(() => this.die(saved))
      .catch(() => undefined);
    return { ...reply, end: 'hang' };
  }

  shows(text: string) {
    return until(() => this.journal.some(({ json }) => json.includes(text)));
  }

  thread() {
    return this.app.agui.getThread(alice, this.threadId);
  }

  async start(input: string | object = 'go') {
    const body = typeof input === 'string' ? { messages: [userMessage(input)] } : input;
    const headers = { prefer: 'respond-async' };
    const response = await this.app.post(this.agent, { threadId: this.threadId, ...body }, { headers });
    expect(response.status).toBe(202);
  }

  async finish() {
    const run = (await this.app.settled(this.threadId)).at(-1);
    const thread = await this.thread();
    expect(this.provider.requests.flatMap(({ refusal }) => refusal ?? [])).toEqual([]);
    expect(run.error).toBeUndefined();
    return { run, thread, said: outline(thread.messages) as string[] };
  }

  async turn(input?: string | object) {
    await this.start(input);
    return this.finish();
  }

  async answer(payload: unknown) {
    const { interrupts } = await this.thread();
    return this.turn({ resume: interrupts.map(({ id }: any) => ({ interruptId: id, status: 'resolved', payload })) });
  }

  /** Runs a turn that is only answered, and returns its prompt in short. */
  async nextPrompt() {
    this.script = () => 'Next.';
    expect((await this.turn('more')).said.at(-1)).toBe('Next.');
    return this.provider.requests
      .at(-1)!
      .messages.flatMap((each) => [
        each.text.slice(0, 40),
        ...('calls' in each ? each.calls.map(({ name }) => name) : []),
      ])
      .filter(Boolean);
  }
}

/** For an agent with the tool `own`: the context overflows between two calls, and the replica is lost in each. */
export async function expectRestartAfterOverflow(s: Scene) {
  s.script = () => 'An old answer.';
  await s.turn('old');
  const overflow: ModelReply = { error: { kind: 'context_overflow' } };
  const replies = [{ calls: [call('own', 'a')] }, overflow, { calls: [call('own', 'b')] }, 'Done.'];
  s.script = () => replies.shift()!;
  s.during = { a: s.die, b: s.die };
  const { said } = await s.turn();
  expect(said.slice(2)).toEqual(['go', shown('own', 'a'), UNKNOWN, shown('own', 'b'), UNKNOWN, 'Done.']);
  expect(s.ran).toEqual(['a', 'b']);
  expect(s.provider.requests.at(-1)!.results).toHaveLength(2);
  const prompt = (await s.nextPrompt()).filter((each) => !each.includes('unknown'));
  expect(prompt.slice(prompt.indexOf('go'))).toEqual(['go', 'own', 'own', 'Done.', 'more']);
}

@Injectable()
class Tools {
  @AguiTool({ description: 'Pays' })
  pay({ key }: any, run: AguiRun) {
    return scenes.get(run.threadId)!.work(key);
  }

  @AguiTool({ description: 'Refunds', needsApproval: true })
  refund({ key }: any, run: AguiRun) {
    return scenes.get(run.threadId)!.work(key);
  }
}

/** Tells each scene what its runs store. */
function watch({ runs, journal, threads }: SessionRepository) {
  const byRun = new Map<string, Scene | undefined>();
  const [begin, checkpoint, append] = [runs.begin.bind(runs), runs.checkpoint.bind(runs), journal.append.bind(journal)];
  runs.begin = (run) => (byRun.set(run.lease.uid, scenes.get(run.key.threadId)), begin(run));
  runs.checkpoint = async (lease, saved) => {
    const held = await checkpoint(lease, saved);
    if (held) byRun.get(lease.uid)?.checkpoints.push({ event: saved.event, json: JSON.stringify(saved) });
    return held;
  };
  const putRecords = threads.putRecords.bind(threads);
  threads.putRecords = (lease, entries) => {
    byRun.get(lease.uid)?.records.push(JSON.stringify(entries));
    return putRecords(lease, entries);
  };
  journal.append = async (lease, chunk, usage) => {
    const held = await append(lease, chunk, usage);
    const first = chunk.lastEvent - chunk.events.length + 1;
    if (held) byRun.get(lease.uid)?.journal.push(...chunk.events.map((json, at) => ({ id: first + at, json })));
    return held;
  };
}

/** An app whose durable agents, named by the keys of `optionsByAgent`, are built by each test's scene. */
export function stage(adapter: any, optionsByAgent: Record<string, object | undefined> = { job: undefined }) {
  const agents = Object.entries(optionsByAgent).map(([name, options]) => {
    @AguiAgent({ name, adapter, durable: true, tools: [Tools], options })
    class Job {
      create(run: AguiRun) {
        const scene = scenes.get(run.threadId)!;
        return scene.build((scene.run = run));
      }
    }
    return Job;
  });
  const providers = [...agents, Tools];
  const opened: { close(): Promise<unknown> }[] = [];
  let app: WorkersApp;
  beforeAll(async () => {
    const workers = { concurrency: 50, perTenant: 50, maxAttempts: 5 };
    opened.push((app = await startWorkers({ providers, workers, options: { clientTools: { enabled: true } } })));
    watch(app.nest.get(SessionRepository));
  });
  afterAll(() => Promise.all(opened.map((each) => each.close())));

  async function scene(agent?: string, on = app) {
    const made = new Scene(on, agent);
    opened.push((made.provider = await MockProvider.start((request) => made.script(request))));
    return made;
  }

  /** Starts a turn, shuts its replica down during the work with `key`, and lets another finish it. */
  async function deployOver(key: string, prepare: (scene: Scene) => unknown) {
    const options = { shutdown: { graceMs: 60_000 }, timing: { leaseMs: 600_000 } };
    const setup = { providers, database: freshDatabase(), options };
    const made = await scene(undefined, await startWorkers(setup));
    opened.push(made.app);
    await prepare(made);
    const [working, draining] = [gate(), gate()];
    made.during[key] = () => (working.open(), draining.opened);
    await made.start();
    await working.opened;
    const closed = made.app.close();
    await until(async () => (await made.app.post('job').then(({ status }) => status === 503, Boolean)) || undefined);
    draining.open();
    await closed;
    const ranBefore = [...made.ran];
    opened.push((made.app = await startWorkers(setup)));
    return { scene: made, ranBefore, ...(await made.finish()) };
  }
  return { scene, deployOver };
}
