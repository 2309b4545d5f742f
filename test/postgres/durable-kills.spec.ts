import { fork, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import fc from 'fast-check';
import { MockProvider, type ModelRequest } from 'nestjs-agui/testing';
import { apiAt, userMessage } from '../support/app.js';
import { freshDatabase } from '../support/database.js';
import { everyAgent } from '../support/every-agent.js';
import { until } from '../support/sse.js';
import { outline } from '../workers/support.js';
import type { DurableSetup } from './fixture/durable-main.js';
import { compileInto } from './support/compile.js';
import { newLedger } from './support/local-app.js';

// Every run has ten steps. The first replica is killed, the second is deployed over, and the third finishes.

const seed = Number(process.env.AGUI_SEED ?? 16);
const FORMATS = {
  'ai-sdk': 'anthropic',
  mastra: 'openai-chat',
  langgraph: 'anthropic',
  'openai-agents': 'openai-responses',
  'google-adk': 'gemini',
};
const agents = everyAgent.filter(({ framework, format }) => FORMATS[framework] === format);
const names = ['plain', ...agents.map(({ name }) => name)];

/** At the kill, a run is in a step's tool, in a step's model call, or wherever it has got to since its start. */
const PLACES = ['tool', 'model', 'anywhere'] as const;
const points = fc.sample(
  fc.record({ step: fc.nat(5), deployStep: fc.integer({ min: 6, max: 8 }), leadMs: fc.nat(1500) }),
  { seed, numRuns: names.length * PLACES.length, unbiased: true },
);
const runs = names
  .flatMap((agent) => PLACES.map((place) => ({ agent, place, id: `${agent}-${place}` })))
  .map((run, at) => ({ ...run, ...points[at] }))
  .filter(({ agent, place }) => agent !== 'plain' || place !== 'model');

const ledger = newLedger();
const children: ChildProcess[] = [];
const stepsOf = (id: string) => ledger.read({ threadId: id }).map(({ invoice }) => Number(invoice));
let provider: MockProvider;
let api: ReturnType<typeof apiAt>;
let log = '';
let isKilled = false;

const requestsOf = (id: string) => provider.requests.filter(({ text }) => text === id);

/** Like a real model, it makes a call again that did not run. */
function reply({ text, results }: ModelRequest) {
  const run = runs.find(({ id }) => id === text);
  const n = results.filter((result) => !result.text.includes('did not run')).length;
  if (!run || n === 10) return 'All taken.';
  const hangs = run.place === 'model' && run.step === n && !isKilled;
  const step = { reasoning: { text: 'Next.', signature: `signed-${n}` }, text: `Taking step ${n}.` };
  return hangs ? { ...step, end: 'hang' as const } : { ...step, calls: [{ name: 'step', args: { n } }] };
}

/** Waits until each of the runs has arrived, and fails at once if one ends before that. */
function reach(wanted: typeof runs, hasArrived: (run: (typeof runs)[number]) => boolean) {
  return until(async () => {
    const late = wanted.filter((run) => !hasArrived(run));
    for (const { id } of late) {
      const [run] = (await api.json(`/threads/${id}/runs`)).runs;
      if (run.finishedAt) throw new Error(`${JSON.stringify(run)} ended early.\n${log}`);
    }
    return late.length ? setTimeout(200, false) : true;
  }, 120_000);
}

async function load(compiled: string, setup: DurableSetup) {
  const child = fork(join(compiled, 'test/postgres/fixture/durable-main.js'), [JSON.stringify(setup)], {
    silent: true,
    execArgv: [],
    env: { ...process.env, MASTRA_TELEMETRY_DISABLED: '1', OPENAI_AGENTS_DISABLE_TRACING: '1' },
  });
  children.push(child);
  for (const output of [child.stdout!, child.stderr!]) output.on('data', (text) => (log += text));
  const exited = once(child, 'exit');
  const next = () => Promise.race([once(child, 'message'), exited.then(() => Promise.reject(new Error(log)))]);
  await next();
  return {
    async start() {
      child.send('start');
      return apiAt(`http://127.0.0.1:${(await next())[0]}/agui`);
    },
    stop: (signal: NodeJS.Signals) => (child.kill(signal), exited),
  };
}

beforeAll(async () => {
  provider = await MockProvider.start(reply);
  const libs = ['langgraph', 'google-adk', 'ai-sdk', 'mastra', 'testing'].map((name) => `libs/${name}/src`);
  const compiled = compileInto(mkdtempSync(join(process.env.AGUI_TEST_SCRATCH!, 'durable-')), ...libs, 'test/support');
  const options = { database: freshDatabase(), timing: { leaseMs: 8000 }, shutdown: { graceMs: 120_000 } };
  const setup = { options, agents, ledger: ledger.folder, provider: { origin: provider.origin, url: provider.url } };
  const [first, second, third] = await Promise.all([1, 2, 3].map(() => load(compiled, setup)));

  api = await first.start();
  // A framework loads much on its first run, and blocks the process for longer than a lease while it does.
  const warm = async (on: typeof api) => {
    for (const { name } of agents) await on.run(name, { messages: [userMessage('warm up')] });
  };
  await warm(api);
  const begin = ({ agent, id, place, step, deployStep }: (typeof runs)[number]) => {
    const gates = { ...(place === 'tool' && { [step]: 'never' }), [deployStep]: 'deployed' };
    const input = { threadId: id, runId: id, messages: [userMessage(id)], forwardedProps: { gates } };
    return api.post(agent, input, { headers: { prefer: 'respond-async' } });
  };
  const [held, free] = [
    runs.filter(({ place }) => place !== 'anywhere'),
    runs.filter(({ place }) => place === 'anywhere'),
  ];
  await Promise.all(held.map(begin));
  await reach(held, ({ id, place, step }) => (place === 'tool' ? stepsOf(id) : requestsOf(id)).length > step);
  await Promise.all([...free.map((run) => setTimeout(1500 - run.leadMs / 5).then(() => begin(run))), setTimeout(1500)]);
  await first.stop('SIGKILL');
  isKilled = true;

  api = await second.start();
  await reach(runs, ({ id, deployStep }) => stepsOf(id).includes(deployStep));
  const old = api;
  api = await third.start();
  const stopped = second.stop('SIGTERM');
  await until(
    async () => (await old.post('plain', { messages: [userMessage('late')] }).catch(() => undefined))?.status !== 200,
  );
  ledger.open('deployed');
  await stopped;
}, 600_000);

afterAll(async () => {
  await Promise.all(children.filter((child) => child.kill('SIGKILL')).map((child) => once(child, 'exit')));
  await provider.close();
});

test.each(runs)(
  '$agent, killed in step $step ($place) and deployed over in step $deployStep',
  async ({ agent, id, place, step }) => {
    const [run] = await until(async () => {
      const { runs: listed } = await api.json(`/threads/${id}/runs`);
      return listed[0].finishedAt && listed;
    }, 55_000);
    expect(run).toMatchObject({ status: 'completed' });
    expect(run.attempts).toBeGreaterThanOrEqual(place === 'anywhere' ? 2 : 3);

    const { messages, calls } = await api.json(`/threads/${id}`);
    const steps = Array.from({ length: 10 }, (_, n) => n);
    const unknown = steps.filter((n) => calls[n].status === 'unknown');
    if (place === 'anywhere') expect(unknown.length).toBeLessThanOrEqual(1);
    else expect(unknown).toEqual(place === 'tool' ? [step] : []);
    const said = (n: number) => [
      `Taking step ${n}.`,
      `step({"n":${n}})`,
      unknown.includes(n) ? '= Outcome unknown' : `= took ${n}`,
    ];
    expect(outline(messages.filter(({ role }: any) => role !== 'reasoning'))).toEqual([
      id,
      ...steps.flatMap(said),
      'All taken.',
    ]);

    // A kill can also come between a call's record and its tool's first line.
    const taken = stepsOf(id);
    expect(taken).toEqual(steps.filter((n) => taken.includes(n) || !unknown.includes(n)));
    if (agent === 'plain') return;
    // Only a step that was under way is asked for again: one at the kill, and one that had begun at the handover.
    const asked = requestsOf(id);
    expect(asked.flatMap(({ refusal }) => refusal ?? [])).toEqual([]);
    expect(asked.length).toBeLessThanOrEqual(place === 'tool' ? 12 : 13);
  },
);
